#pragma once

#include <array>

#include "core/percentiles.hpp"
#include "link/kind/shared_keys.hpp"

namespace weir::link {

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

/// Of a run with many connections.
struct PoolKeys {
  Kind& kind;
  const MetricKey& median;

  Parameter<std::uint64_t> connections{
      kind.parameters, "connections", {.wording = "{} connections"}};
  Parameter<std::uint64_t> reply_size{
      kind.parameters, "reply_size", {.wording = "replies of {}", .unit = Unit::size}};
  Parameter<bool> reconnect{kind.parameters, "reconnect"};

  Metric<double> request_rate{kind.metrics,
                              "requests_per_second",
                              {.better = Better::higher, .leads = true, .otherwise = &median}};
  Metric<double> connection_rate{kind.metrics, "connections_per_second", {Better::higher}};
  Metric<std::uint64_t> held{kind.metrics, "held_connections"};
  Metric<double> fairness{kind.metrics, "fairness", {Better::higher}};
  Metric<std::uint64_t> fewest_requests{kind.metrics, "connection_min_requests"};
  Metric<std::uint64_t> most_requests{kind.metrics, "connection_max_requests"};
  Metric<std::uint64_t> listen_drops{kind.metrics, "listen_queue_drops", lower_is_better};
  Metric<double> client_busy{kind.metrics, "sender_busy_percent"};
  Metric<double> server_busy{kind.metrics, "receiver_busy_percent"};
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
  PoolKeys pool{*this, rtt.p50};
};

const LatencyKind& latency_kind();

}  // namespace weir::link
