/// Why a pipeline stands still: who waits on whom, and where the waiting starts. It is a pure
/// function of two readings, so anything that can read a pipeline can ask.
///
///     const Stall stall = diagnose_stall(graph, earlier, now);
///     if (stall.kind != StallKind::none) print(stall.text);
///
/// It uses each stage's `workers` and flags, and each channel's fill. A stage with no `workers` is
/// taken to be working if its working time grew, and otherwise idle.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "pipeline/observation.hpp"

namespace weir::pipeline {

enum class StallKind {
  /// Items are moving, or every stage has ended.
  none,
  /// Nothing moves because no input comes.
  input,
  /// Nothing moves because a stage is still in one item.
  long_item,
  /// A stage waits on one that has ended.
  abandoned,
  /// A stage sleeps though it could go on.
  lost_wake_up,
  deadlock,
};

struct Stall {
  StallKind kind = StallKind::none;
  /// The cause: a deadlock's cycle in order, or the stage at which the waiting starts.
  std::vector<std::size_t> stages;
  /// The conclusion, and then a line for each stage. It is harmless on a terminal.
  std::string text;
};

/// A stage stands still if it did nothing between the readings.
Stall diagnose_stall(const Graph& graph, Reading earlier, Reading now);

}  // namespace weir::pipeline
