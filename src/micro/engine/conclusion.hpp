/// From a case's samples to its run. A pure function.
#pragma once

#include <weir/run.hpp>

#include "micro/engine/sampler.hpp"

namespace weir::micro {

struct Context {
  StopReason ending = StopReason::precision;
  /// What an iteration of the front's loop takes with nothing in it, if that is known.
  std::optional<double> empty_loop_ns;
  /// In one iteration.
  std::optional<double> items;
  std::optional<double> bytes;
  /// What earlier stretches read that were given up since the time wandered.
  std::vector<double> abandoned_ns;
  /// By a CPU quota during the loop, summed over the cores, and that quota in words.
  Seconds paused{};
  std::string quota;
  /// The CPU time is of all threads, so it does not tell how long this one was off its core.
  bool process_cpu = false;
};

/// Adds the times, rates, samples and notes. `sampler` must have a sample.
void conclude(Run& run, const Goal& goal, const Sampler& sampler, const Context& context);

}  // namespace weir::micro
