/// Where paired measurements come from: two programs, two commands, or a simulation.
///
/// The unit of a comparison is a fresh pair of processes, since a process's layout and physical
/// pages bias all of its samples alike. A source holds no statistics across pairs, and decides
/// nothing.
#pragma once

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <weir/compare_options.hpp>

#include "compare/kind/keys.hpp"
#include "core/stopping_rule.hpp"

namespace weir::compare {

/// A program and its arguments.
using Argv = std::vector<std::string>;

/// A time that is lost in the clock's own cost can come out as zero or less. It counts as this.
inline constexpr double least_ns = 0.01;

/// The time of an iteration by which to choose a side's count, if a loop must last a given time.
/// Sides get the same count, since a cost can grow with it, unless one would take over twice that
/// time.
inline Seconds matched_pace(Seconds own, Seconds other) {
  return std::max(std::min(own, other), own / 2);
}

/// What one iteration, or one run of a command, cost one side.
struct Cost {
  double real_ns = 0;
  double cpu_ns = 0;
  /// By the names of the kind's SideMetrics: instructions, allocations and peak memory.
  Keyed<double> extras;
};

/// What one pair of processes showed about one case.
struct PairResult {
  /// Means, with all that was slow in them.
  Both<Cost> costs;
  /// From a source that has many short slices: the time that decides, in undisturbed ones.
  std::optional<Both<double>> steady_ns;
  /// Whether a loop of `watch_time` could hold costs that this pair was too short for.
  bool is_brief = false;
  /// Whether CPU time would miss something on either side: it sleeps, blocks, uses threads, or
  /// asks for real or manual time. Once a pair says so, `real_ns` decides for all pairs of the
  /// case; until then `cpu_ns` does.
  bool waits = false;
  /// If not empty, the key of the extra that decides in place of a time.
  std::string basis;
  Better way = Better::lower;
  /// If not empty, why the case must fail unless a later pair withdraws that.
  std::string objection;
  /// The wall time that this case took, with its share of the start-up. It counts to `max_time`.
  Seconds spent{};
  /// At most this share of its real times is pauses for a CPU quota. The source leaves it alone.
  double paused_share = 0;

  enum class Outcome {
    measured,
    /// It does not count, nor do the case's earlier pairs: the source has changed its method.
    start_over,
    /// There is no pair of this case yet: other cases come first.
    postponed,
    /// The suite itself skipped the case. It gets no verdict, and is no failure.
    skipped,
    failed,
    /// It failed by a crash or a hang.
    crashed,
  };
  Outcome outcome = Outcome::measured;
  /// Whole sentences, which name the side. The first is the reason for a failure or a skip.
  std::vector<std::string> notes;
};

enum class Pairing {
  brief,  ///< As the source thinks best.
  watch,  ///< As alike for both sides as it can, but one loop a side, of which all is timed.
  apart,  ///< One side's unbroken loop, and then the other's.
};

struct PairRequest {
  std::string name;
  /// About how long each side is to be measured; unless it is brief, at least that long.
  Seconds measuring_time{};
  Pairing pairing = Pairing::brief;
  /// The side that is to go first.
  std::size_t leader = 0;
  /// If not empty, the metric of the sides' own runs that is wanted in place of their times.
  std::string metric;
  Better way = Better::neither;
  /// Tells the series of one case apart, if several metrics were chosen.
  std::size_t series = 0;
  /// It reaches nothing that differs between the sides.
  bool is_untouched = false;
};

/// What is known of whether a case reaches anything that differs between the sides.
struct CaseReach {
  /// If it was shown to reach nothing: what an iteration cost in the run that showed it.
  std::optional<double> untouched_cpu_ns;
  /// If not empty, why that could not be looked into. It follows "since".
  std::string doubt;
};
using ReachFinder = std::function<CaseReach(const std::string& name)>;

/// The names of each side's cases, each name once.
using Listing = Both<std::vector<std::string>>;

/// How many pairs a case gets, however long they take and whatever they show.
struct PairLimits {
  std::size_t least = 0;
  std::size_t most = SIZE_MAX;
};

class PairSource {
 public:
  virtual ~PairSource() = default;

  /// Throws MeasureError if a side is no benchmark, or crashes or hangs before it has told.
  virtual Listing list() = 0;

  /// Starts fresh processes, and gives a PairResult for each request, in order. `number` counts the
  /// calls from 0. A case that crashes or hangs is
  /// a failed PairResult. No child outlives the call. After an interrupt it may give fewer pairs,
  /// or none.
  virtual std::vector<PairResult> measure(std::span<const PairRequest> requests,
                                          std::size_t number) = 0;

  /// With fewer pairs than this a rare cost may not have come yet, so none is `same`.
  [[nodiscard]] virtual std::size_t pairs_for_same() const { return 0; }
  [[nodiscard]] virtual PairLimits limits() const { return {}; }

  /// Runs cases that only the new side has, to see whether they fail. Of each PairResult, only the
  /// outcome and the notes count. It may give fewer, as measure() does.
  virtual std::vector<PairResult> try_added(std::span<const PairRequest> /*requests*/) {
    return {};
  }
};

// The sources. `options` must outlive each.

/// Two programs that take Google Benchmark's flags: unmodified ones from 1.7 on, or one of those
/// and one built on Weir.
std::unique_ptr<PairSource> google_suites(const Both<Argv>& commands,
                                          const CompareOptions& options);

/// Two suites that are built on Weir, by any front.
std::unique_ptr<PairSource> weir_suites(const Both<Argv>& commands, const CompareOptions& options);

/// Two cases of one suite that do the same job: the baseline, and the candidate.
using Alternatives = Both<std::string>;

/// Starts the command twice for each pair: for the baselines, and for the candidates. The cases of
/// this source are named "CANDIDATE vs BASELINE".
std::unique_ptr<PairSource> weir_alternatives(const Argv& command,
                                              std::span<const Alternatives> alternatives,
                                              const CompareOptions& options);

}  // namespace weir::compare
