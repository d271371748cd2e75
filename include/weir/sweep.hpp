/// Runs a plan of many measurements into a folder, and reports on it. docs/sweeps.md describes
/// plans and folders.
///
///     const weir::SweepResult sweep = weir::run_sweep({.plan = "acceptance.toml"});
///     std::fputs(weir::to_console(sweep).c_str(), stdout);
///     return sweep.meets_limits() ? 0 : 1;
#pragma once

#include <atomic>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include <weir/clock.hpp>
#include <weir/run.hpp>

namespace weir {

struct SweepOptions {
  /// A TOML file, or a built-in plan: "survey", "platform" or "loss". If empty, the survey or, on
  /// resuming, the plan in the folder.
  std::string plan;
  /// A second TOML file, with what differs from one platform to the next: hosts and cores.
  std::string site;
  /// If empty, a new one under ./weir-results or, on resuming, the latest there.
  std::filesystem::path folder;
  bool resume = false;
  /// Store no host names or addresses. A resumed sweep stays as it began.
  bool anonymous = false;
  /// Fixes the order of the cells.
  std::optional<std::uint64_t> seed;
  /// The `weir` command that measures. If empty, the one that came with this library.
  std::filesystem::path executable;
};

/// One combination of a plan's values.
struct SweepCell {
  std::string name;
  std::vector<std::string> command;
  /// The repeats that have yet to run, and about how long they will take together.
  std::uint64_t repeats = 0;
  Seconds time{};
};

/// Checks all that run_sweep() would, but runs and writes nothing. Throws InputError.
std::vector<SweepCell> list_sweep(const SweepOptions& options);

struct SweepProgress {
  /// Counted in repeats of cells.
  std::size_t done = 0;
  std::size_t total = 0;
  /// The one that is running.
  std::string cell;
  Seconds elapsed{};
  Seconds left{};
};

/// The functions are called on the caller's thread.
struct SweepWatch {
  /// Called once the folder is ready.
  std::function<void(const std::filesystem::path&)> on_start;
  /// Called as each cell begins, and about twice a second while it runs.
  std::function<void(const SweepProgress&)> on_progress;
  /// Once true, the cell in progress is given up. A signal handler may set it.
  const std::atomic<bool>* interrupt = nullptr;
  /// Gets the runs of a cell that the folder had no room for, before the sweep ends.
  std::function<void(const Result&)> on_unsaved;
};

/// One of a plan's limits, held against the repeats of one measurement.
struct LimitCheck {
  enum class Outcome { met, missed, unchecked };

  std::string run_name;
  Outcome outcome = Outcome::unchecked;
  /// "lost_percent is 1.20%, and must be at most 0%".
  std::string text;
};

struct SweepResult {
  Result result;
  std::vector<LimitCheck> limits;
  /// The HTML page, in the result folder.
  std::filesystem::path report;

  /// False too if one could not be checked.
  [[nodiscard]] bool meets_limits() const;
};

/// Throws InputError before anything runs. A cell that fails becomes a failed run. If the sweep
/// itself cannot go on (an interrupt, a full disk), MeasureError says how to resume it.
SweepResult run_sweep(const SweepOptions& options, const SweepWatch& watch = {});

/// A line for each measurement, then the limits, and the report's path.
std::string to_console(const SweepResult& sweep);
/// A line for each cell, then the total time.
std::string to_console(const std::vector<SweepCell>& cells);

}  // namespace weir
