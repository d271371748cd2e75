/// From the runs of an experiment to its evidence.
#pragma once

#include <span>

#include "core/node.hpp"
#include "link/diagnosis/evidence.hpp"

namespace weir::link::diagnosis {

/// The slice of a time line that holds the middle of `other`, a slice of another run of the same
/// experiment. An end that was late has fewer and longer ones.
Node slice_beside(std::span<const Node> slices, Node other);

/// `load` ran beside the round trips of `requests`, with no warm-up.
LoadSeen read_load(const Run& load, const Run& requests, Seconds least_round_trip);
/// Of a paced run, on UDP or TCP.
PacedSeen read_paced(const Run& run);

}  // namespace weir::link::diagnosis
