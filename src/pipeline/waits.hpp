/// The wait-for graph of a pipeline: what each stage has been waiting for between two readings.
#pragma once

#include <cstddef>
#include <vector>

#include "pipeline/observation.hpp"

namespace weir::pipeline {

struct Wait {
  enum class For { item, room, thread };

  For what = For::item;
  /// The channel; for a thread, the pool.
  std::size_t on = 0;
  /// The stages that could end it. None is the outside world.
  std::vector<std::size_t> stages;
  /// What it waits for has been there all along.
  bool satisfied = false;

  friend bool operator==(const Wait&, const Wait&) = default;
};

enum class StageState {
  moving,
  /// In the same item at both readings.
  working,
  waiting,
  /// It waits for nothing inside the pipeline.
  idle,
  ended,
};

struct Standing {
  StageState is = StageState::idle;
  /// When any of them ends, it can go on.
  std::vector<Wait> waits;
  /// How long its liveliest thread has been so, at least.
  Seconds duration{};
};

/// By stage. Both readings are as long as the graph.
std::vector<Standing> standings(const Graph& graph, const Reading& earlier, const Reading& now);

}  // namespace weir::pipeline
