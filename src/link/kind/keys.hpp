/// What the runs of a link hold. docs/results.md explains each key.
#pragma once

#include "link/kind/capacity_keys.hpp"
#include "link/kind/latency_keys.hpp"
#include "link/kind/throughput_keys.hpp"

namespace weir::link {

/// For a run of any of the three.
inline const LinkKind& link_keys() { return throughput_kind(); }

/// False for the messages of a stream, which are not packets, and of which none can be lost.
bool counts_packets(const Run& run);
/// Offload carried batches whole, so that the packets counted never existed.
bool has_unreal_packets(const Run& run);

}  // namespace weir::link
