/// What the runs of a link hold. docs/results.md explains each key.
#pragma once

#include <array>

#include <weir/link.hpp>

#include "core/kind.hpp"
#include "core/percentiles.hpp"
#include "link/capacity/search.hpp"

namespace weir::link {

/// `link` and `unknown` are a capacity's; it has no word for a window, a buffer, loss or the
/// network.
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
  unknown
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
  Parameter<std::string> multicast{parameters, "multicast", {.wording = "to the group {}"}};
  Parameter<std::uint64_t> ttl{parameters, "ttl", {.wording = "TTL {}", .usual = "1"}};
  Parameter<std::string> operation{parameters, "operation", {.wording = "{}"}};
  Parameter<std::uint64_t> queue_pairs{parameters, "queue_pairs", {.options = {"qp"}}};
  Parameter<std::uint64_t> queue_depth{
      parameters, "queue_depth", {.chosen_unless = "tx-depth", .options = {"tx-depth"}}};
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
                                    {LinkLimit::unknown, "unknown"}}}};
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

/// What was sent, or what was received.
struct PayloadMetrics {
  MetricSet& set;
  std::string prefix;
  MetricKey::Traits bit_rate_traits;
  Better better = bit_rate_traits.better;

  Metric<std::uint64_t> packets{set, prefix + "packets", {.required = true}};
  Metric<std::uint64_t> bytes{set, prefix + "bytes", {.required = true}};
  Metric<BitRate> bit_rate{set, prefix + "bits_per_second", bit_rate_traits};
  Metric<MessageRate> packet_rate{
      set, prefix + "packets_per_second", {.better = better, .required = bit_rate_traits.required}};
  Metric<BitRate> wire_rate{set, prefix + "wire_bits_per_second", {.better = better}};
};

/// The threads of the sender, or of the receiver.
struct EndMetrics {
  MetricSet& set;
  std::string name;

  Metric<std::uint64_t> buffer_bytes{set, name + "_buffer_bytes"};
  Metric<double> cpu_percent{set, name + "_cpu_percent"};
  Metric<double> busy_percent{set, name + "_busy_percent"};
  Metric<Nanoseconds> longest_stall{set, name + "_longest_stall_ns"};
};

/// The kernel's account, at the sender.
struct TcpMetrics {
  MetricSet& set;

  Metric<std::uint64_t> sent_segments{set, "sent_segments"};
  Metric<double> retransmitted_percent{set, "retransmitted_percent", lower_is_better};
  Metric<std::uint64_t> spurious_retransmits{set, "spurious_retransmitted_segments"};
  Metric<std::uint64_t> reorderings{set, "reordering_events"};
  Metric<std::uint64_t> mss{set, "tcp_mss_bytes"};
  Metric<std::uint64_t> peer_window{set, "tcp_peer_window_bytes"};
  Metric<Nanoseconds> round_trip{set, "tcp_rtt_ns", lower_is_better};
  Metric<Nanoseconds> least_round_trip{set, "tcp_min_rtt_ns", lower_is_better};
  Metric<Nanoseconds> queue_delay{set, "queue_delay_ns", lower_is_better};
  Metric<BitRate> loss_limit{set, "loss_limit_bits_per_second"};
  Metric<std::uint64_t> subflows{set, "mptcp_subflows"};
};

struct ThroughputKind : TrafficKind {
  ThroughputKind() : TrafficKind("throughput") {}

  Metric<Seconds> sender_seconds{metrics, "sender_seconds"};
  PayloadMetrics sent{metrics, "sent_"};
  Metric<BitRate> received_low{metrics, "received_low_bits_per_second"};
  Metric<BitRate> received_high{metrics, "received_high_bits_per_second"};
  PayloadMetrics received{metrics,
                          "received_",
                          {.better = Better::higher,
                           .required = true,
                           .leads = true,
                           .low = &received_low,
                           .high = &received_high}};
  Metric<double> lost_percent{metrics, "lost_percent", lower_is_better};
  Metric<std::uint64_t> too_late{metrics, "too_late_packets", lower_is_better};
  Metric<Nanoseconds> jitter{metrics, "jitter_ns", lower_is_better};
  Metric<Nanoseconds> last_jitter{metrics, "last_jitter_ns"};
  EndMetrics sender{metrics, "sender"};
  Metric<double> blocked_percent{metrics, "sender_blocked_percent"};
  Metric<double> window_limited_percent{metrics, "sender_window_limited_percent"};
  Metric<double> buffer_limited_percent{metrics, "sender_buffer_limited_percent"};
  EndMetrics receiver{metrics, "receiver"};
  TcpMetrics tcp{metrics};
  Metric<BitRate> between_outages{
      metrics, "received_between_outages_bits_per_second", {Better::higher}};

  Shape stream_shape;
  Field<Metrics> stream_metrics{stream_shape, "metrics", {.required = true}};
  Field<Fields> stream_drops{stream_shape, "drops", {.required = true}};
  Detail<List> each_stream{details, "streams", {.shape = &stream_shape}};
};

/// The round trip of one rank among all: the least, a percentile or the greatest.
struct RankMetric : Metric<double> {
  RankMetric(MetricSet& set, NamedPercentile percentile, const std::string& unit_name,
             Traits key_traits = lower_is_better);

  /// "min", "p99.9" or "max".
  [[nodiscard]] std::string label() const;
  /// It is a percentile, and among so few samples none lies beyond it.
  [[nodiscard]] bool is_only_maximum(double samples) const;

  NamedPercentile rank;
};

struct RoundTripMetrics {
  MetricSet& set;
  /// "ns" or "ticks".
  std::string unit;
  /// They are what the run is for: every valid one has them, and is compared by them.
  bool lead = false;

  /// In a run's `samples` and `distributions`.
  std::string samples_key = "rtt_" + unit;
  RankMetric min{set, {"min", 0}, unit, {Better::lower, lead}};
  RankMetric p50{set, reported_percentiles[0], unit, {Better::lower, lead, lead}};
  RankMetric p90{set, reported_percentiles[1], unit};
  RankMetric p99{set, reported_percentiles[2], unit, {Better::lower, lead, lead}};
  RankMetric p99_9{set, reported_percentiles[3], unit};
  RankMetric p99_99{set, reported_percentiles[4], unit};
  RankMetric max{set, {"max", 100}, unit, {Better::lower, lead}};
  Metric<double> mean{set, "rtt_mean_" + unit, lower_is_better};
  std::array<const RankMetric*, 7> ranks{&min, &p50, &p90, &p99, &p99_9, &p99_99, &max};
};

/// The stream that fills the link one way, beside the round trips.
struct LoadKeys {
  Kind& kind;
  std::string prefix;
  std::string_view rate_wording;

  Parameter<std::uint64_t> size{kind.parameters, prefix + "size", {.unit = Unit::size}};
  Parameter<double> bit_rate{kind.parameters,
                             prefix + "rate_bits_per_second",
                             {.wording = rate_wording, .options = {"load"}}};
  Parameter<bool> offload{kind.parameters, prefix + "offload"};
  Parameter<bool> discard{kind.parameters, prefix + "discard"};

  Metric<BitRate> sent{kind.metrics, prefix + "sent_bits_per_second"};
  Metric<BitRate> received{kind.metrics, prefix + "received_bits_per_second"};
  Metric<std::uint64_t> lost_packets{kind.metrics, prefix + "lost_packets"};
};

struct LatencyKind : TrafficKind {
  LatencyKind() : TrafficKind("latency") {}

  RoundTripMetrics rtt{metrics, "ns", true};
  RoundTripMetrics rtt_ticks{metrics, "ticks"};
  Metric<std::uint64_t> sent_packets{metrics, "sent_packets", {.required = true}};
  Metric<std::uint64_t> received_packets{metrics, "received_packets"};
  Metric<std::uint64_t> lost_requests{metrics, "lost_request_packets", lower_is_better};
  Metric<std::uint64_t> lost_replies{metrics, "lost_reply_packets", lower_is_better};
  Metric<double> sender_cpu_percent{metrics, "sender_cpu_percent"};
  Metric<std::uint64_t> sender_buffer_bytes{metrics, "sender_buffer_bytes"};
  Metric<std::uint64_t> receiver_buffer_bytes{metrics, "receiver_buffer_bytes"};
  Metric<Nanoseconds> send_delay{metrics, "sender_mean_delay_ns", lower_is_better};
  Metric<Nanoseconds> return_delay{metrics, "return_delay_mean_ns", lower_is_better};
  LoadKeys load{*this, "load_", "load {}"};
  LoadKeys reverse_load{*this, "reverse_load_", "reverse load {}"};
};

/// The lower or the upper bound of a capacity.
struct BoundMetrics {
  MetricSet& set;
  std::string prefix;
  bool leads = false;

  Metric<BitRate> bit_rate{set,
                           prefix + "bits_per_second",
                           {.better = Better::higher, .required = leads, .leads = leads}};
  Metric<MessageRate> packet_rate{set, prefix + "packets_per_second", {Better::higher}};
  Metric<BitRate> frame_rate{set, prefix + "frame_bits_per_second", {Better::higher}};
  Metric<BitRate> wire_rate{set, prefix + "wire_bits_per_second", {Better::higher}};
};

struct TrialKeys {
  Shape shape;
  Field<double> bit_rate{shape, "rate_bits_per_second", {.required = true}};
  Field<bool> paced{shape, "paced"};
  Field<double> seconds{shape, "seconds", {.required = true}};
  Field<std::uint64_t> sent_packets{shape, "sent_packets", {.required = true}};
  Field<std::uint64_t> lost_packets{shape, "lost_packets", {.required = true}};
  Field<double> received{shape, "received_bits_per_second"};
  Field<TrialOutcome> outcome{shape,
                              "outcome",
                              {.required = true,
                               .words = {{TrialOutcome::passed, "passed"},
                                         {TrialOutcome::lost, "lost"},
                                         {TrialOutcome::backlog, "backlog"},
                                         {TrialOutcome::sender_short, "sender_short"}}}};
  Field<Direction> direction{
      shape,
      "direction",
      {.words = {{Direction::forward, "forward"}, {Direction::reverse, "reverse"}}}};
  Field<bool> stalled{shape, "stalled"};
  Field<Fields> drops{shape, "drops"};
};

struct CapacityKind : LinkKind {
  CapacityKind() : LinkKind("capacity") {}

  Parameter<double> loss{parameters, "loss"};
  Parameter<double> width{parameters, "width"};
  Parameter<double> max_rate{parameters, "max_rate_bits_per_second"};

  BoundMetrics low{metrics, "capacity_low_", true};
  BoundMetrics high{metrics, "capacity_high_"};
  RoundTripMetrics rtt{metrics, "ns"};
  Metric<std::uint64_t> rtt_sample_count{metrics, "rtt_sample_count"};
  Metric<Seconds> trial_seconds{metrics, "trial_seconds", {.required = true}};

  TrialKeys trial;
  Detail<List> trials{details, "trials", {.required = true, .shape = &trial.shape}};
};

const ThroughputKind& throughput_kind();
const LatencyKind& latency_kind();
const CapacityKind& capacity_kind();
/// For a run of any of the three.
inline const LinkKind& link_keys() { return throughput_kind(); }

/// False for the messages of a stream, which are not packets, and of which none can be lost.
bool counts_packets(const Run& run);
/// Offload carried batches whole, so that the packets counted never existed.
bool has_unreal_packets(const Run& run);

}  // namespace weir::link
