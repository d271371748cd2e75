/// From the times of commands, Weir's own or hyperfine's, to runs. Pure functions.
#pragma once

#include "compare/command/runner.hpp"

namespace weir::timing {

/// Names each by its `label`. Those that share one are told apart by their variables, or else by
/// a number.
void name_runs(std::span<Run> runs);
/// Sets the figures of real time, and keeps the times. There is at least one.
void set_times(Run& run, std::vector<double> times_ns);

std::vector<double> times_of(const compare::CommandRecord& record);
/// A run for each, not yet ranked.
std::vector<Run> runs_of(std::span<const compare::CommandRecord> records);

}  // namespace weir::timing
