#pragma once

#include <string>
#include <string_view>
#include <vector>
#include <weir/link.hpp>

#include "core/kind.hpp"

namespace weir::link {

/// `link` and `unknown` are a capacity's; it has no word for a window, a buffer, loss or the
/// network. The last four are of many connections, whose limit may be `unknown` too.
enum class LinkLimit {
  rate,
  sender,
  receiver,
  cores,
  receiver_window,
  send_buffer,
  network,
  loss,
  link,
  unknown,
  connections,
  listen_queue,
  ports,
  descriptors
};

/// The `host` of a run whose peer was inside the client's process.
inline constexpr std::string_view own_peer_host = "local";
inline constexpr std::string_view server_prefix = "server_";

inline constexpr MetricKey::Traits lower_is_better{.better = Better::lower};

/// What a transport says of one end. The server's keys begin with server_prefix.
struct EndpointParameters {
  Shape& shape;
  std::string prefix;
  bool at_server = !prefix.empty();

  Parameter<std::string> gpu{shape, prefix + "gpu"};
  Parameter<std::string> gpu_path{
      shape, prefix + "gpu_path", {.wording = at_server ? "by {} at the server" : "by {}"}};
  Parameter<std::string> device{shape, prefix + "device", {.wording = at_server ? "" : "on {}"}};

  // RDMA.
  Parameter<std::uint64_t> ib_port{shape, prefix + "ib_port"};
  Parameter<std::uint64_t> gid_index{shape, prefix + "gid_index"};
  Parameter<std::uint64_t> pkey_index{shape, prefix + "pkey_index"};
  /// Active ports that would have been open to it too.
  Parameter<std::string> other_ports{shape, prefix + "other_ports", {.identifies = false}};
  Parameter<int> numa_node{shape, prefix + "numa_node", {.identifies = false}};
  Parameter<bool> sends_inline{shape, prefix + "inline", {.chosen_unless = "inline-size"}};

  // DPDK and AF_XDP.
  Parameter<std::string> driver{shape, prefix + "driver"};
  Parameter<bool> huge_pages{shape, prefix + "huge_pages"};
  Parameter<bool> back_pressure{shape, prefix + "back_pressure", {.usual = "*"}};
  Parameter<std::string> xdp_mode{shape, prefix + "xdp_mode"};
  Parameter<std::uint64_t> receive_queues{shape, prefix + "receive_queues"};
};

struct PortKeys {
  Shape shape;
  Field<std::string> device{shape, "device", {.required = true}};
  Field<std::uint64_t> sent_packets{shape, "sent_packets", {.required = true}};
  Field<std::uint64_t> sent_bytes{shape, "sent_bytes", {.required = true}};
  Field<std::uint64_t> received_packets{shape, "received_packets", {.required = true}};
  Field<std::uint64_t> received_bytes{shape, "received_bytes", {.required = true}};

  Shape ends;
  Field<Fields> client{ends, "client", {.shape = &shape}};
  Field<Fields> server{ends, "server", {.shape = &shape}};
};

/// A stretch of a time line.
struct SliceKeys {
  Shape shape;
  Field<double> start{shape, "start_seconds", {.required = true}};
  Field<double> seconds{shape, "seconds", {.required = true}};
  Field<double> received{shape, "received_bits_per_second"};
  Field<double> received_packets{shape, "received_packets_per_second"};
  Field<double> lost_percent{shape, "lost_percent"};
  Field<double> round_trip{shape, "rtt_ns"};
  Field<double> longest_round_trip{shape, "rtt_max_ns"};
  Field<double> one_way_delay{shape, "one_way_delay_ns"};
  Field<double> return_delay{shape, "return_delay_ns"};
  Field<std::uint64_t> window{shape, "congestion_window_bytes"};
  Field<std::uint64_t> sent_segments{shape, "sent_segments"};
  Field<std::uint64_t> retransmits{shape, "retransmitted_segments"};
  Field<double> window_limited_percent{shape, "window_limited_percent"};
  Field<double> buffer_limited_percent{shape, "buffer_limited_percent"};
  Field<double> load_received{shape, "load_received_bits_per_second"};
  Field<double> reverse_load_received{shape, "reverse_load_received_bits_per_second"};
};

struct OutageKeys {
  Shape shape;
  Field<double> start{shape, "start_seconds", {.required = true}};
  Field<double> seconds{shape, "seconds", {.required = true}};
};

/// What the three kinds share. Reports word the parameters in this order.
struct LinkKind : Kind {
  using Kind::Kind;

  Parameter<std::string> transport{parameters, "transport", {.wording = "{}"}};
  Parameter<std::uint64_t> size{
      parameters, "size", {.wording = "{}", .unit = Unit::size, .options = {"frame-size"}}};
  Parameter<std::uint64_t> frame_size{parameters, "frame_size", {.repeats = &size}};
  Parameter<std::string> host{parameters, "host", {.wording = "to {}", .usual = own_peer_host}};
  Parameter<int> ip_version{parameters, "ip_version", {.wording = "IPv{}", .usual = "4"}};
  /// A name, or null if it is not known.
  Parameter<Value> client_interface{
      parameters, "interface", {.nullable = true, .wording = "on {}", .usual = "none"}};
  Parameter<Value> server_interface{parameters, "server_interface", {.nullable = true}};
  Parameter<std::uint64_t> mtu{parameters, "mtu", {.wording = "MTU {}", .usual = "*"}};
  Parameter<std::uint64_t> streams{parameters, "streams", {.wording = "{} streams", .usual = "1"}};
  Parameter<double> asked_seconds{parameters, "seconds", {.wording = "{}", .usual = "*"}};
  Parameter<std::uint64_t> count{parameters, "count"};
  Parameter<double> warmup{
      parameters,
      "warmup_seconds",
      {.identifies = false, .chosen_unless = "warmup", .usual = "*", .options = {"warmup"}}};
  Parameter<double> packet_rate{parameters,
                                "rate_packets_per_second",
                                {.wording = "paced at {}", .options = {"rate", "target-gbps"}}};
  Parameter<double> bit_rate{parameters, "rate_bits_per_second", {.repeats = &packet_rate}};
  Parameter<std::uint64_t> burst{parameters, "burst", {.wording = "bursts of {}", .usual = "1"}};
  Parameter<std::uint64_t> batch{
      parameters, "batch", {.chosen_unless = "batch", .wording = "batch {}"}};
  Parameter<Direction> direction{parameters,
                                 "direction",
                                 {.words = {{Direction::forward, "forward"},
                                            {Direction::reverse, "reverse"},
                                            {Direction::both, "both ways"}},
                                  .wording = "{}",
                                  .usual = "forward",
                                  .options = {"reverse"}}};
  Parameter<bool> bidirectional{parameters, "bidirectional"};
  Parameter<bool> offload{parameters, "offload", {.options = {"no-offload"}}};
  Parameter<bool> discard{parameters, "discard"};
  Parameter<bool> zero_copy{parameters, "zero_copy"};
  Parameter<std::string> congestion{
      parameters,
      "congestion",
      {.identifies = false, .chosen_unless = "congestion", .wording = "{}", .usual = "*"}};
  Parameter<std::uint64_t> dscp{parameters, "dscp", {.wording = "DSCP {}"}};
  Parameter<std::uint64_t> mss{parameters, "mss", {.wording = "MSS {}"}};
  Parameter<bool> mptcp{parameters, "mptcp"};
  Parameter<bool> iperf3{parameters, "iperf3"};
  Parameter<std::string> multicast{parameters, "multicast", {.wording = "to the group {}"}};
  Parameter<std::uint64_t> ttl{parameters, "ttl", {.wording = "TTL {}", .usual = "1"}};
  Parameter<std::string> operation{parameters, "operation", {.wording = "{}"}};
  Parameter<std::uint64_t> queue_pairs{parameters, "queue_pairs", {.options = {"qp"}}};
  Parameter<std::uint64_t> queue_depth{
      parameters, "queue_depth", {.chosen_unless = "tx-depth", .options = {"tx-depth"}}};
  Parameter<std::uint64_t> service_level{
      parameters, "service_level", {.wording = "service level {}", .options = {"sl"}}};
  Parameter<std::uint64_t> traffic_class{
      parameters, "traffic_class", {.wording = "traffic class {}", .options = {"tclass"}}};
  Parameter<bool> rdma_cm{parameters, "rdma_cm"};
  Parameter<std::string> memory{parameters, "memory", {.wording = "{} memory", .usual = "host"}};
  Parameter<std::string> server_memory{
      parameters, "server_memory", {.wording = "{} memory at the server", .usual = "host"}};
  Parameter<bool> verify{parameters, "verify"};
  Parameter<std::uint64_t> socket_buffer{
      parameters, "socket_buffer", {.wording = "socket buffer {}", .unit = Unit::size}};
  Parameter<List> cpus{parameters, "cpus", {.identifies = false, .chosen_unless = "cpus"}};
  Parameter<List> server_cpus{
      parameters, "server_cpus", {.identifies = false, .chosen_unless = "server-cpus"}};
  EndpointParameters client{parameters, ""};
  Parameter<std::string> fabric{parameters, "fabric"};
  Parameter<bool> same_port{parameters, "same_port"};
  Parameter<std::string> notice{parameters, "notice"};
  EndpointParameters server{parameters, std::string{server_prefix}};

  Detail<bool> shared_server{details, "shared_server"};
  /// Stored only if false.
  Detail<bool> packets_are_real{details, "packets_are_real"};
  PortKeys port;
  Detail<Fields> ports{details, "ports", {.shape = &port.ends}};
  /// A count for each cause. See drop_counters.hpp.
  Detail<Fields> drops{details, "drops"};
  Detail<std::vector<std::string>> shared_drop_counters{details, "shared_drop_counters"};
  Detail<std::vector<std::string>> recovered_drop_counters{details, "recovered_drop_counters"};
  SliceKeys slice;
  Detail<List> timeline{details, "timeline", {.shape = &slice.shape}};

  Shape verdict_shape;
  Field<LinkLimit> limit{verdict_shape,
                         "limit",
                         {.required = true,
                          .words = {{LinkLimit::rate, "rate"},
                                    {LinkLimit::sender, "sender"},
                                    {LinkLimit::receiver, "receiver"},
                                    {LinkLimit::cores, "cores"},
                                    {LinkLimit::receiver_window, "receiver_window"},
                                    {LinkLimit::send_buffer, "send_buffer"},
                                    {LinkLimit::network, "network"},
                                    {LinkLimit::loss, "loss"},
                                    {LinkLimit::link, "link"},
                                    {LinkLimit::unknown, "unknown"},
                                    {LinkLimit::connections, "connections"},
                                    {LinkLimit::listen_queue, "listen_queue"},
                                    {LinkLimit::ports, "ports"},
                                    {LinkLimit::descriptors, "descriptors"}}}};
  Field<std::string> verdict_text{verdict_shape, "text", {.required = true}};
  Detail<Fields> verdict{details, "verdict", {.shape = &verdict_shape}};
};

/// What throughput and latency runs both count.
struct TrafficKind : LinkKind {
  using LinkKind::LinkKind;

  Metric<Seconds> seconds{metrics, "seconds", {.required = true}};
  Metric<std::uint64_t> lost_packets{
      metrics, "lost_packets", {.better = Better::lower, .required = true}};
  Metric<std::uint64_t> duplicates{metrics, "duplicate_packets", lower_is_better};
  Metric<std::uint64_t> reordered{metrics, "reordered_packets", lower_is_better};
  Metric<std::uint64_t> retransmits{metrics, "retransmitted_segments", lower_is_better};
  Metric<std::uint64_t> corrupt_bytes{metrics, "corrupt_bytes", lower_is_better};
  /// Over the least that it was.
  Metric<Nanoseconds> one_way_delay{metrics, "one_way_delay_mean_ns", lower_is_better};
  Metric<Nanoseconds> most_one_way_delay{metrics, "one_way_delay_max_ns", lower_is_better};

  OutageKeys outage;
  Detail<List> outages{details, "outages", {.shape = &outage.shape}};
};

}  // namespace weir::link
