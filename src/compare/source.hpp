/// Where paired measurements come from: two programs, two commands, or a simulation.
///
/// The unit of a comparison is a fresh pair of processes, since a process's layout and physical
/// pages bias all of its samples alike. A source holds no statistics across pairs, and decides
/// nothing.
#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <weir/compare_options.hpp>

#include "compare/kind/keys.hpp"

namespace weir::compare {

/// A program and its arguments.
using Argv = std::vector<std::string>;

/// A time that is lost in the clock's own cost can come out as zero or less. It counts as this.
inline constexpr double least_ns = 0.01;

/// What one iteration, or one run of a command, cost one side.
struct Cost {
  double real_ns = 0;
  double cpu_ns = 0;
  /// By the names of the kind's SideMetrics: instructions, allocations and peak memory.
  Keyed<double> extras;
};

/// What one pair of processes showed about one case.
struct PairResult {
  Both<Cost> costs;
  /// Whether CPU time would miss something on either side: it sleeps, blocks, uses threads, or
  /// asks for real or manual time. Once a pair says so, `real_ns` decides for all pairs of the
  /// case; until then `cpu_ns` does.
  bool waits = false;
  /// If not empty, the key of the extra that decides in place of a time.
  std::string basis;
  /// From a source that leaves slow outliers out of its costs: the ratio with them. It decides if
  /// the outliers turn out to be one side's own.
  std::optional<double> ratio_with_outliers;
  struct Noise {
    /// Between the logarithms of the ratios in the first and the second half of the measuring.
    double half_difference = 0;
    /// How long each side was in fact measured.
    Seconds measuring_time{};
  };
  /// If given, the measuring time is tuned to the case. Otherwise it grows while that is unclear.
  std::optional<Noise> noise;
  /// The wall time that this case took, with its share of the start-up. It counts to `max_time`.
  Seconds spent{};
  /// At most this share of its real times is pauses for a CPU quota. The source leaves it alone.
  double paused_share = 0;

  enum class Outcome {
    measured,
    /// It does not count, nor do the case's earlier pairs: the source has changed its method.
    start_over,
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

struct PairRequest {
  std::string name;
  /// About how long each side is to be measured. A source may take more, if less is of no use.
  Seconds measuring_time{};
};

/// The names of each side's cases, each name once.
using Listing = Both<std::vector<std::string>>;

class PairSource {
 public:
  virtual ~PairSource() = default;

  /// Throws MeasureError if a side is no benchmark, or crashes or hangs before it has told.
  virtual Listing list() = 0;

  /// Starts fresh processes, and gives a PairResult for each request, in order. `number` counts the
  /// calls from 0: let the side that goes first alternate with it. A case that crashes or hangs is
  /// a failed PairResult. No child outlives the call. After an interrupt it may give fewer pairs,
  /// or none.
  virtual std::vector<PairResult> measure(std::span<const PairRequest> requests,
                                          std::size_t number) = 0;

  /// Runs cases that only the new side has, to see whether they fail. Of each PairResult, only the
  /// outcome and the notes count. It may give fewer, as measure() does.
  virtual std::vector<PairResult> try_added(std::span<const PairRequest> /*requests*/) {
    return {};
  }
};

// The sources. `options` must outlive each.

/// Two command lines. One run of each gives a pair for each of three cases: "wall time", "CPU time"
/// and "peak memory". Throws InputError if a command is empty or is not found.
std::unique_ptr<PairSource> commands(const Both<std::string>& lines, const CompareOptions& options);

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
