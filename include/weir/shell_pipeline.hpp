/// Runs a shell pipeline as it is, and finds the stage that limits it.
///
///     const auto done = weir::measure_shell_pipeline({.command = "zcat x.gz | grep foo | sort"});
///     std::fputs(weir::to_console({{}, {done.run}}).c_str(), stderr);
///     return done.exit_status;
///
/// The shell gets the text unchanged, and the caller's streams, descriptors, environment and
/// process group. Weir only watches; no data passes through it. If the caller is killed,
/// the stages and their children end too.
#pragma once

#include <functional>
#include <optional>
#include <string>

#include <weir/clock.hpp>
#include <weir/run.hpp>

namespace weir {

struct ShellPipelineOptions {
  /// A pipeline, a script or a build. Commands beside its one pipeline are left out of the figures:
  /// "cd logs && zcat *.gz | wc".
  std::string command;
  /// If empty, bash; without that, sh.
  std::string shell;
  /// Between samples. If absent, it is 10 ms, or more if that would slow the pipeline.
  std::optional<Seconds> interval;

  /// Gets the run so far: periodically, and on SIGUSR1.
  std::function<void(const Run&)> on_report;
  std::optional<Seconds> report_every;
  /// Gets lines that say who waits on whom: on SIGUSR1, and once each time that no data has moved
  /// for as long as `watchdog`.
  std::function<void(const std::string&)> on_stall;
  std::optional<Seconds> watchdog;

  /// For a program with one thread that stands in for the shell. Until the pipeline ends, signals
  /// that would end the program go to the pipeline instead, and SIGUSR1 asks for a report.
  bool relay_signals = false;
  /// Called once the shell has started.
  std::function<void()> on_start;
  /// Samples the stages' stacks where perf is allowed, for their busiest functions. That raises the
  /// caller's limit on open files.
  bool find_functions = true;
};

struct ShellPipelineResult {
  /// Of kind "pipeline". It is failed if the pipeline ran but could not be watched.
  Run run;
  /// The shell's; 128 and the signal's number if one ended it.
  int exit_status = 0;
  /// The signal that ended the shell, or 0.
  int signal = 0;
};

/// Returns when the shell has ended. Throws InputError or MeasureError only if nothing was run.
ShellPipelineResult measure_shell_pipeline(const ShellPipelineOptions& options);

}  // namespace weir
