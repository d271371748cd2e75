/// One stage's recorded items, laid out for a replay.
#pragma once

#include <cstddef>

#include "pipeline/analysis/load.hpp"
#include "pipeline/analysis/replay.hpp"

namespace weir::pipeline {

/// How a stage's items become those of a replay.
struct ReplayScale {
  /// The replay stands for this share of the run; 1 if the run is short enough to be played whole.
  double share = 1;
  /// How many items it has. If they are fewer than that share, each stands for several.
  std::size_t count = 1;
};

/// The stage's items and working time, and its channels' pushes and pops, must be known.
StageWork work_of(const Study& study, const Loads& steady, std::size_t stage, ReplayScale scale);

}  // namespace weir::pipeline
