#include "link/kind/keys.hpp"

namespace weir::link {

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

}  // namespace weir::link
