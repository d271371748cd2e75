/// The run in slices of time, each with its own bottleneck.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "pipeline/analysis/load.hpp"

namespace weir::pipeline {

struct TimeSlice {
  PipelineUsage used;
  Loads loads;
  bool steady = false;
  /// None if the input is the limit, or nothing is busy.
  std::optional<std::size_t> bottleneck;
};

/// At most `count`, of about the same length.
std::vector<TimeSlice> slices_of(const Study& study, Range range, std::size_t count);
/// At most 32.
std::vector<TimeSlice> timeline(const Study& study);

/// A time during which one stage, or else the input, was clearly the limit.
struct BottleneckPeriod {
  std::optional<std::size_t> stage;
  double start = 0;
};

/// More than one means that the bottleneck moved.
std::vector<BottleneckPeriod> bottleneck_periods(const std::vector<TimeSlice>& slices);

}  // namespace weir::pipeline
