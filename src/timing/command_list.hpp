/// The commands that a few lines and hyperfine's -P and -L stand for. Pure functions, which throw
/// InputError.
#pragma once

#include <weir/timing.hpp>

namespace weir::timing {

/// Each is kept in memory with all its runs, and is timed for seconds.
inline constexpr std::size_t most_commands = 10'000;

struct CommandPatterns {
  std::vector<std::string> lines;
  /// It comes first, and takes no variables.
  std::string reference;
  std::string reference_name;
  /// The values that "{name}" takes.
  Keyed<std::vector<std::string>> variables;
  std::vector<std::string> names;
  /// Each has none, one for all commands, or one for each.
  std::vector<std::string> setup;
  std::vector<std::string> prepare;
  std::vector<std::string> conclude;
  std::vector<std::string> cleanup;
  std::vector<std::string> input;
  std::vector<std::string> output;
};

/// Each line with each choice of values. The lines change fastest, and then the first variable.
std::vector<TimedCommand> expand_commands(const CommandPatterns& patterns);

/// From `least` to `most`, in exact decimals. `step` may be empty for whole numbers.
std::vector<std::string> scanned_values(const std::string& least, const std::string& most,
                                        const std::string& step);
/// Split at commas; "\," is a comma, and "\\" a backslash.
std::vector<std::string> listed_values(std::string_view list);

}  // namespace weir::timing
