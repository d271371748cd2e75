/// A program that takes Google Benchmark's flags, driven from outside. The flags go in as
/// environment variables, since some suites refuse any argument.
#pragma once

#include "compare/source.hpp"
#include "core/descriptor.hpp"
#include "host/process.hpp"

namespace weir::compare::google {

struct CaseName {
  std::string name;
  /// How many cases of that name come before it.
  std::size_t namesakes = 0;
};

/// The library aims at this many times the least time that it is given.
inline constexpr double library_overshoot = 1.4;

/// How much of a case one process runs.
struct RunSize {
  /// In each repetition. If there is none, the library chooses a count that lasts `length`.
  std::optional<std::uint64_t> iterations;
  Seconds length{};
  std::size_t repetitions = 1;
  Seconds warm_up{};
};

/// What one process measured.
struct ProcessTimes {
  /// Of one iteration, in each repetition.
  std::vector<double> real_ns;
  std::vector<double> cpu_ns;
  /// In each repetition, over all threads. Nothing if the case reports only aggregates.
  std::optional<double> iterations;
  /// The process's time beyond its start-up. Unless it slept, that leaves out waiting for a core.
  Seconds spent{};
  /// Its CPU time beyond that.
  Seconds cpu{};
  /// How often it slept or blocked, beyond what its start-up does.
  std::int64_t sleeps = 0;
  /// For how long, without what it waited for a core.
  Seconds asleep{};
  /// How long its main thread waited for a core, for each second of CPU time.
  double queueing = 0;
  /// Whether other threads, or child processes, did part of the work.
  bool has_helpers = false;
  /// The last repetition, with its counters.
  Run last;

  /// Any process can sleep once or twice in the kernel, above all when it is moved to another core.
  [[nodiscard]] bool surely_slept() const { return sleeps > 2; }
};

/// Thrown when a case gives no figures.
struct Unmeasured {
  PairResult::Outcome outcome;
  std::string note;
};
struct RunInterrupted {};

class BenchmarkProgram {
 public:
  /// `side` is "old" or "new". It lists the cases, and throws MeasureError if it cannot.
  BenchmarkProgram(std::string_view side, Argv command, const CompareOptions& options);

  [[nodiscard]] std::string_view side() const { return side_; }
  [[nodiscard]] const std::vector<std::string>& names() const { return names_; }
  /// Whether it takes a count of iterations from outside, as versions from 1.8 do.
  [[nodiscard]] bool takes_counts() const { return takes_counts_; }
  [[nodiscard]] Seconds start_up() const { return start_up_.wall; }
  /// "1.7", "v1.9.5" or "weir 0.1.0"; empty if it has not told.
  [[nodiscard]] const std::string& library() const { return library_; }

  /// Only one at a time. read() takes its result.
  [[nodiscard]] host::ProcessOptions order(const CaseName& wanted, const RunSize& size,
                                           std::optional<int> cpu);
  /// Throws Unmeasured or RunInterrupted.
  [[nodiscard]] ProcessTimes read(const CaseName& wanted, const host::ProcessResult& ended);

 private:
  [[nodiscard]] host::ProcessOptions with_flags(std::vector<std::string> flags) const;
  [[nodiscard]] std::string describe(const host::ProcessResult& ended) const;
  [[nodiscard]] std::string list(std::string_view filter);
  void note_start_up(const host::Usage& usage);

  std::string_view side_;
  Argv command_;
  const CompareOptions* options_;
  /// In memory, so that nothing is left behind. Results cannot go to stdout, where suites print.
  Descriptor results_;
  std::vector<std::string> names_;
  bool takes_counts_ = true;
  std::string library_;
  /// The least that any of its processes used.
  host::Usage start_up_;
  Seconds start_up_asleep_ = Seconds::max();
};

Both<BenchmarkProgram> both_programs(const Both<Argv>& commands, const CompareOptions& options);

/// No case has this name.
inline constexpr std::string_view matches_nothing = "^no case at all$";

/// The names in a listing, without what the suite itself prints around them. `empty_listing` is its
/// answer to matches_nothing, whose complaint marks where the names stand. Nothing without that.
std::optional<std::vector<std::string>> listed_names(std::string_view listing,
                                                     std::string_view empty_listing);

/// The times of one case in a JSON document. Throws Unmeasured, with a note that lacks the side, or
/// InputError.
ProcessTimes times_in(const Fields& document, const CaseName& wanted);

}  // namespace weir::compare::google
