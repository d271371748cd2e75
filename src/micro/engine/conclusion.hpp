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
  /// By a CPU quota during the loop, summed over the cores, and that quota in words.
  Seconds paused{};
  std::string quota;
  /// The CPU time is of all threads, so it does not tell how long this one was off its core.
  bool process_cpu = false;
};

/// Adds the times, rates, samples and notes. `sampler` must have a sample.
void conclude(Run& run, const Goal& goal, const Sampler& sampler, const Context& context);

/// `margin_ns` has the clock's doubt in it, and `mood` is as Goal::mood().
void set_interval(Run& run, double time_ns, double margin_ns, double mood);

/// Says so if a run, in its final form, has not met what `goal` asked for.
void note_ending(Run& run, const Goal& goal);

}  // namespace weir::micro
