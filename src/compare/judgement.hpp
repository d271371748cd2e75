/// From costs to an interval and a verdict. Pure functions.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include <weir/statistics.hpp>

#include "compare/kind/keys.hpp"
#include "core/mean_cost.hpp"
#include "core/repeat_figures.hpp"

namespace weir::compare {

/// The chance that any interval of a whole comparison misses its true ratio, at most.
inline constexpr double suite_risk = 0.05;

struct Judgement {
  /// New cost ÷ old cost.
  double ratio = 1;
  /// Nothing if there are too few costs for one.
  std::optional<Interval> interval;
  CostVerdict verdict = CostVerdict::inconclusive;
};

/// `slower` or `faster` if the interval excludes 1 and the ratio is past the threshold; `same` if
/// the interval lies inside the threshold.
CostVerdict verdict_of(double ratio, const Interval& interval, double threshold);

/// The same for new cost less old cost, where a cost of zero or less leaves no ratio.
CostVerdict verdict_of_gap(const Interval& gap, double old_cost, double threshold);

// These two take the new and the old cost of each pair, all above zero, in the order taken. There
// is at least one. The interval misses with the chance `risk`.

/// The ratio of the means.
Judgement judge_means(std::span<const CostPart> pairs, double risk, double threshold);
/// The ratio in a usual pair. Far less noise reaches it, but nor does a rare cost.
Judgement judge_usual(std::span<const CostPart> pairs, double risk, double threshold);

/// How far the logarithm of their ratio may be off, if up to this share of both sides' time is
/// neither's own, and all of it fell on one.
double allowance_for(double doubtful_share);
/// With that much added to each end of its interval.
Judgement widened(Judgement judgement, double allowance, double threshold);

/// Costs above zero, at least one a side. For a figure that is better when higher, the cost is its
/// reciprocal.
struct Unpaired {
  RepeatFigures old_costs;
  RepeatFigures new_costs;
};

/// Judges all of a suite's cases at once, which share `suite_risk`. A side with one cost gives no
/// interval.
std::vector<Judgement> judge_unpaired(std::span<const Unpaired> cases, double threshold);

/// Sets `ratio`, `ratio_low`, `ratio_high` and `verdict`.
void record(Run& run, const Judgement& judgement);
/// Sets a verdict_of_gap(), and says why there is no ratio.
void record_gap(Run& run, CostVerdict verdict);

}  // namespace weir::compare
