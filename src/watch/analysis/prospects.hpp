/// Chooses what is worth making faster, and replays the run with each change made.
#pragma once

#include "watch/analysis/findings.hpp"
#include "watch/analysis/replay.hpp"

namespace weir::watch {

/// The graphs of a run, and seconds by mix, scaled up to the whole run.
struct Study {
  const CallTree& tree;
  Mixes mixes;
  std::vector<Graph> graphs;
  std::vector<double> path, locked, cpu;
  double path_seconds = 0;
};

/// The replay's length over the real one; nothing if it cannot be played. If it is near enough to
/// 1, the prospects come with their gains, and so do the cores.
std::optional<double> find_prospects(const Study& study, Findings& findings);
inline constexpr double worst_replay_error = 0.2;

/// The function or wait with the most of these seconds by mix, and how many it has.
std::pair<Target, double> heaviest_target(const Study& study, const std::vector<double>& seconds);

/// Cuts a time line where who holds the path, or the number of busy cores, changes for good.
std::vector<Period> find_phases(const std::vector<Period>& timeline, int cores);

}  // namespace weir::watch
