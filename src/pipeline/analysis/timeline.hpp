/// The run in slices of time, each with its own bottleneck.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "pipeline/analysis/load.hpp"

namespace weir::pipeline {

struct Slice {
  Usage used;
  Loads loads;
  bool steady = false;
  /// None if the input is the limit, or nothing is busy.
  std::optional<std::size_t> bottleneck;
};

/// At most 32.
std::vector<Slice> timeline(const Study& study);

/// A time during which one stage, or else the input, was clearly the limit.
struct Reign {
  std::optional<std::size_t> stage;
  double start = 0;
};

/// More than one means that the bottleneck moved.
std::vector<Reign> reigns(const std::vector<Slice>& slices);

}  // namespace weir::pipeline
