#include "link/kind/keys.hpp"

#include <fmt/format.h>

namespace weir::link {

RankMetric::RankMetric(MetricSet& set, NamedPercentile percentile, const std::string& unit_name,
                       Traits key_traits)
    : Metric(set, fmt::format("rtt_{}_{}", percentile.name, unit_name), key_traits),
      rank(percentile) {}

std::string RankMetric::label() const {
  return rank.name.starts_with('p') ? fmt::format("p{}", rank.percent) : std::string{rank.name};
}

bool RankMetric::is_only_maximum(double samples) const {
  return rank.percent < 100 && rank.is_only_maximum(samples);
}

const ThroughputKind& throughput_kind() {
  static const ThroughputKind keys;
  return keys;
}

const LatencyKind& latency_kind() {
  static const LatencyKind keys;
  return keys;
}

const CapacityKind& capacity_kind() {
  static const CapacityKind keys;
  return keys;
}

bool counts_packets(const Run& run) {
  // RDMA's write and read have no receiver to count duplicates.
  return throughput_kind().duplicates.of(run) || link_keys().transport.of(run) == "rdma" ||
         link_keys().transport.of(run) == "udp";
}

bool has_unreal_packets(const Run& run) {
  return link_keys().packets_are_real.node(run).boolean() == false;
}

}  // namespace weir::link
