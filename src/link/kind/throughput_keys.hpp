#pragma once

#include "link/kind/shared_keys.hpp"

namespace weir::link {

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

const ThroughputKind& throughput_kind();

}  // namespace weir::link
