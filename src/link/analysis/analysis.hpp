/// From what the ends observed to runs. Pure functions.
#pragma once

#include <weir/run.hpp>

#include "link/capacity/search.hpp"
#include "link/record.hpp"

namespace weir::link {

/// The most round trips that a run keeps one by one.
inline constexpr std::uint64_t max_samples = 10'000'000;

struct LatencyView {
  double ticks_per_second = 1e9;
  /// Give every figure in ticks too.
  bool with_ticks = false;
  /// The user asked for the samples, and must be told if there were too many.
  bool wants_samples = false;
};

Run analyse_throughput(const Record& record, std::size_t flow);
/// The plan's first flow is the round trips; any others are their load.
Run analyse_latency(const Record& record, const LatencyView& view);
/// `trial` is the run of any one trial, for its settings. `latency` was taken at the low bound.
Run analyse_capacity(const SearchGoal& goal, const SearchResult& search, const Run& trial,
                     const std::optional<Run>& latency);

}  // namespace weir::link
