/// Compares two commands. One run of each gives a pair for each of three cases: "wall time", "CPU
/// time" and "peak memory".
#pragma once

#include "compare/command/runner.hpp"

namespace weir::compare {

struct CommandComparison {
  Result result;
  Both<CommandRecord> records;
};

/// The time-out and the interrupt are those of `options`. Throws InputError, also for a command
/// that is empty or is not found.
CommandComparison compare_timed(const Both<TimedCommand>& commands, CommandOptions running,
                                const CompareOptions& options);

}  // namespace weir::compare
