/// Finds what limits any program, unmodified, and what making that faster would gain.
///
///     const auto done = weir::profile_program({.command = {"make", "-j8"}});
///     std::fputs(weir::to_console({{}, {done.run}}).c_str(), stderr);
///     return done.exit_status;
///
/// The program gets the caller's streams, descriptors, environment and process group, and ends if
/// the caller is killed. One that is attached to is never stopped or signalled.
#pragma once

#include <atomic>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <weir/clock.hpp>
#include <weir/run.hpp>

namespace weir {

struct ProfileOptions {
  /// A program and its arguments; or else a process that runs. Their descendants are followed.
  std::vector<std::string> command;
  std::optional<int> process;
  /// For how long to watch: by default a command to its end, and a process for 10 s. A command that
  /// lasts longer is left to finish.
  std::optional<Seconds> length;
  /// Once it is true, the watch ends early.
  const std::atomic<bool>* stop = nullptr;
  bool wants_trace = false;

  /// For a caller with one thread that stands in for the command. Until that ends, signals that
  /// would end the caller go to it instead.
  bool relay_signals = false;
  /// Called once the watch has begun.
  std::function<void()> on_start;
};

struct ProfileResult {
  /// Of kind "profile". It is failed if the program ran but could not be watched.
  Run run;
  /// If it was wanted: JSON in the Trace Event Format, which Perfetto opens.
  std::string trace;
  /// The command's; 128 and the signal's number if one ended it.
  int exit_status = 0;
  /// The signal that ended the command, or 0.
  int signal = 0;
};

/// Throws InputError or MeasureError only if nothing was run or watched. It raises this process's
/// limit on open files as far as that may go.
ProfileResult profile_program(const ProfileOptions& options);

/// A profile's stacks as flamegraph.pl and speedscope read them, in microseconds. Each begins with
/// "critical path" or "on CPU", and then its thread.
std::string to_folded(const Run& run);

}  // namespace weir
