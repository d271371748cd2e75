/// Times whole commands, and ranks them. docs/time.md describes the method.
///
///     const weir::Result result = weir::time_commands({{"gzip -1 -c log"}, {"gzip -9 -c log"}});
///     std::fputs(weir::to_console(result).c_str(), stdout);
#pragma once

#include <atomic>
#include <cstddef>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <weir/clock.hpp>
#include <weir/run.hpp>

namespace weir {

struct TimedCommand {
  std::string line;
  /// By default the line.
  std::string name;
  /// Shell lines that are not timed: before all runs, before each, after each, and after all.
  /// Commands take turns only if they have the same `setup`.
  std::string setup;
  std::string prepare;
  std::string conclude;
  std::string cleanup;
  /// A file that it reads as its input, or "null".
  std::string input = "null";
  /// "pipe", "null", "inherit", or a path with a slash in it.
  std::string output = "pipe";
  /// An absolute path; by default it runs in the caller's folder.
  std::filesystem::path folder;
  /// The values that were put into its lines. They are only recorded.
  Keyed<std::string> variables;
};

/// How all commands are run.
struct CommandOptions {
  /// A shell with its options; "default" for /bin/sh, or "none". If it is empty, /bin/sh is used
  /// only if a line needs it.
  std::string shell;
  /// Accepts any exit status.
  bool ignore_failure = false;
  /// Untimed runs. By default there is one, unless the count of runs is exact.
  std::optional<std::size_t> warmup;
  std::optional<std::size_t> min_runs;
  std::optional<std::size_t> max_runs;
  /// For one run.
  Seconds timeout = Seconds::max();
  /// Once true, measuring stops, and what there is counts.
  const std::atomic<bool>* interrupt = nullptr;
};

struct TimeOptions {
  CommandOptions running;
  /// The least difference that matters, as a share.
  double threshold = 0.02;
  /// For each command, once it has had ten runs or `min_runs`.
  Seconds max_time{3};
  /// The command that the ratios are to; by default the fastest.
  std::optional<std::size_t> reference;
  /// Called after each run, with the count of all so far.
  std::function<void(std::size_t)> on_progress;
};

/// A run of kind "command" for each, in order. One that fails does not stop the others. Throws
/// InputError, also for a command that is not found.
Result time_commands(const std::vector<TimedCommand>& commands, const TimeOptions& options = {});

}  // namespace weir
