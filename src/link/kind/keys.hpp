/// What the runs of a link hold. docs/results.md explains each key.
#pragma once

#include "core/kind.hpp"

namespace weir::link {

struct ThroughputKind : Kind {
  ThroughputKind() : Kind("throughput") {}
};

const ThroughputKind& throughput_kind();

struct LatencyKind : Kind {
  LatencyKind() : Kind("latency") {}
};

const LatencyKind& latency_kind();

struct CapacityKind : Kind {
  CapacityKind() : Kind("capacity") {}
};

const CapacityKind& capacity_kind();

}  // namespace weir::link
