/// Says what each stretch of a thread's CPU time went on.
///
/// A thread's runs between its waits and wake-ups are often shorter than the time between samples,
/// and the nearest sample would then be of some other part of its loop. So a run gets the samples
/// of all runs of its job that lie between the same two places, and are about as long.
#pragma once

#include "watch/analysis/graph.hpp"

namespace weir::watch {

struct CpuSlice {
  /// In the thread's own CPU time.
  Nanos end = 0;
  MixId mix = no_mix;
};

/// For each thread, slices that cover its CPU time. One ends wherever it woke another.
std::vector<std::vector<CpuSlice>> slice_cpu_time(const Graph& graph, const Recording& recording,
                                                  Mixes& mixes);

}  // namespace weir::watch
