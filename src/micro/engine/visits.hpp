/// A case's visits to fresh processes: how many, and what they make of its run. It reads no clock.
///
/// Addresses and physical pages bias all samples of one process alike, and the machine has its
/// moods. So the figure is the mean over processes, and the interval is over them too.
#pragma once

#include <vector>

#include <weir/run.hpp>

#include "core/mean_cost.hpp"
#include "core/stopping_rule.hpp"
#include "micro/engine/goal.hpp"

namespace weir::micro {

/// What the first process has learnt about measuring a case again.
struct VisitPlan {
  /// Of the shortest loop that stands for the whole watch; 0 if the case is to have no visits.
  std::uint64_t iterations = 0;
  /// Of one visit, from its set-up to its teardown; and of one that has a single iteration, or the
  /// case's own count.
  Seconds cost{};
  Seconds least_cost{};
  /// For all visits together.
  Seconds allowance{};
  /// As doubt_ns(), which no number of processes lessens.
  double doubt_ns = 0;
  /// No fresh process may run it, even for the sake of later cases.
  bool runs_once = false;
};

/// Far more than an interval gains from.
inline constexpr std::size_t most_processes = 100;

/// After the first process. An interval over two is so wide that it says nothing.
inline constexpr std::size_t least_visits = 2;

class VisitSeries {
 public:
  /// `first` is the first process's run. With `processes` there are that many, whatever they cost.
  VisitSeries(const Run& first, const VisitPlan& plan, const Goal& goal,
              std::optional<std::uint64_t> processes);

  /// Whether there is time for the fewest visits that are of use, if each also costs `overhead`.
  [[nodiscard]] bool is_affordable(Seconds overhead) const;
  [[nodiscard]] bool is_settled() const { return is_settled_; }
  /// `run` is a visit's, and has a time.
  void add(const Run& run, Seconds cost);
  /// There will be no more visits.
  void give_up() { is_settled_ = true; }
  [[nodiscard]] bool has_enough() const;

  /// Gives the first process's run the times, rates and interval of all. Needs has_enough().
  void restate(Run& run) const;

 private:
  /// Whether the later processes did other work than the first. If so, the run says it.
  bool note_other_work(Run& run, double risk) const;
  [[nodiscard]] bool is_precise_at(double risk) const;

  VisitPlan plan_;
  double precision_;
  double mood_;
  Seconds stretch_;
  bool is_count_given_;
  std::size_t most_processes_;
  StoppingRule rule_;
  bool is_settled_ = false;
  /// That of the look that settled it.
  std::optional<double> risk_;

  /// One for each process.
  std::vector<CostPart> real_;
  double cpu_ns_ = 0;
  double with_lost_ns_ = 0;
  double seconds_ = 0;
};

}  // namespace weir::micro
