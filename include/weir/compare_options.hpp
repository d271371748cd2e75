/// What a comparison of two builds, commands or alternatives is to find, and how long it may take.
///
///     const weir::CompareOptions options{.threshold = 0.005, .filter = "sort"};
#pragma once

#include <array>
#include <atomic>
#include <cstddef>
#include <functional>
#include <string>
#include <vector>

#include <weir/clock.hpp>
#include <weir/run.hpp>

namespace weir {

struct CompareProgress {
  std::size_t cases = 0;
  /// Those that need no more measuring.
  std::size_t settled = 0;
  /// Fresh pairs of processes so far.
  std::size_t pairs = 0;
  /// Once all are settled: the slower case whose causes are being sought.
  std::string explaining;
};

struct CompareOptions {
  /// The least change that matters, as a share of the old cost.
  double threshold = 0.02;
  /// For one case, both sides and their start-up together. A case gets three pairs at least, and
  /// up to a minute more while it is unsettled and its mean is far past the threshold.
  Seconds max_time{5};
  /// A POSIX extended regular expression; "-" before it negates it. Empty for every case.
  std::string filter;
  /// A process that shows no progress for this long counts as hung.
  Seconds timeout{60};
  /// What both benchmark programs are given.
  std::vector<std::string> arguments;
  /// Which metrics of programs or stored results to compare; by default, the time of a function,
  /// and what each other kind of run is about.
  /// With Better::neither, the runs or the metric's unit tell which way is better.
  Keyed<Better> metrics;
  /// Leaves host names and addresses out of what differed between stored results.
  bool anonymous = false;
  /// Once true, measuring stops, and each case is judged by what there is.
  const std::atomic<bool>* interrupt = nullptr;
  /// Called after each pair.
  std::function<void(const CompareProgress&)> on_progress;
  /// For commands: a shell line that runs, untimed, before each run. One for both sides, or one for
  /// each.
  std::vector<std::string> prepare;
  /// For commands: accepts any exit status.
  bool ignore_failure = false;
  /// For programs: measures and judges a case in full though it reaches nothing that differs.
  bool all = false;
  /// Samples each slower case, to tell which functions take longer.
  bool causes = true;
  /// For programs: where the old one and the new one run, as absolute paths; by default here.
  std::array<std::string, 2> folders;
};

}  // namespace weir
