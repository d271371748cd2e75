/// Plays a graph again with some of it faster. Threads that want a core share them equally.
#pragma once

#include <functional>

#include "watch/analysis/graph.hpp"

namespace weir::watch {

struct Change {
  /// What each mix's time is multiplied by; empty for no change.
  std::vector<double> factors;
  /// No thread ever waits for a core.
  bool has_enough_cores = false;
};

/// When each span of each thread ends, from the window's start.
using Schedule = std::vector<std::vector<double>>;

struct Replayed {
  /// In nanoseconds.
  double length = 0;
  /// The thread that was done last.
  ThreadIndex last = 0;
  Schedule schedule;
};

/// Nothing if the spans wait for each other in a ring, which only wrong inferences can cause.
std::optional<Replayed> replay(const Graph& graph, const Change& change);
/// The window as it really went.
Replayed as_recorded(const Graph& graph);

struct PathStep {
  ThreadIndex thread = 0;
  const Span& span;
  double time = 0;
  /// That of the last choice which led here.
  double doubt = 0;
};

/// Walks the critical path from the end to the start: back through a thread's spans and, where one
/// waited for another thread, on in that. Returns the thread in which the path begins.
ThreadIndex walk_critical_path(const Graph& graph, const Replayed& run,
                               const std::function<void(const PathStep&)>& visit);

}  // namespace weir::watch
