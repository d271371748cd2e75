#include "compare/judgement.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace weir::compare {
namespace {

/// Beyond this an interval says nothing, and its ends would not be finite numbers.
constexpr double widest_log_margin = 20;
/// One pair in so many is left out at each end of a mean.
constexpr std::size_t pairs_for_each_trimmed = 5;
/// With fewer pairs, the degrees of freedom that trimming costs are worth more.
constexpr std::size_t fewest_to_trim = 8;
/// So far out in its tails, a trimmed mean's interval misses a third more often than it should.
constexpr double trimmed_risk_share = 2.0 / 3;
/// Each side must have gone first often enough to have a centre of its own.
constexpr std::size_t fewest_to_remove_lead = 12;
/// A share of 1 would have no finite logarithm.
constexpr double most_doubtful_share = 0.99;

Judgement from_logarithms(double centre, const std::optional<Interval>& interval,
                          double threshold) {
  Judgement judgement{.ratio = std::exp(centre)};
  if (!interval) return judgement;
  const double margin = std::min((interval->high - interval->low) / 2, widest_log_margin);
  judgement.interval = Interval{std::exp(centre - margin), std::exp(centre + margin)};
  judgement.verdict = verdict_of(judgement.ratio, *judgement.interval, threshold);
  return judgement;
}

std::size_t trim_of(std::size_t count) {
  return count < fewest_to_trim ? 0 : count / pairs_for_each_trimmed;
}

/// The side that goes first can gain a percent, through the branch predictors. That cancels in the
/// estimate, as the sides take turns at it, but would count as spread.
void remove_lead(std::vector<double>& log_ratios) {
  std::array<std::vector<double>, 2> by_leader;
  for (std::size_t at = 0; at < log_ratios.size(); ++at)
    by_leader.at(at % 2).push_back(log_ratios[at]);
  std::array<double, 2> centres{};
  for (const std::size_t leader : {0U, 1U}) {
    std::vector<double>& values = by_leader.at(leader);
    std::ranges::sort(values);
    centres.at(leader) = trimmed_mean(values, values.size() / pairs_for_each_trimmed);
  }
  // Two centres fit better than one by chance too, and the spread must make up for that.
  const auto kept = static_cast<double>(log_ratios.size() - 2 * trim_of(log_ratios.size()));
  const double widening = (kept - 1) / (kept - 2);
  for (std::size_t at = 0; at < log_ratios.size(); ++at) {
    log_ratios[at] =
        (centres[0] + centres[1]) / 2 + (log_ratios[at] - centres.at(at % 2)) * widening;
  }
}

bool has_spread(const Unpaired& one) {
  return one.old_costs.values.size() > 1 && one.new_costs.values.size() > 1;
}

}  // namespace

CostVerdict verdict_of(double ratio, const Interval& interval, double threshold) {
  if (interval.low > 1 && ratio > 1 + threshold) return CostVerdict::slower;
  if (interval.high < 1 && ratio < 1 - threshold) return CostVerdict::faster;
  if (interval.low >= 1 - threshold && interval.high <= 1 + threshold) return CostVerdict::same;
  return CostVerdict::inconclusive;
}

CostVerdict verdict_of_gap(const Interval& gap, double old_cost, double threshold) {
  const double margin = threshold * std::abs(old_cost);
  const double middle = (gap.low + gap.high) / 2;
  if (gap.low > 0 && middle > margin) return CostVerdict::slower;
  if (gap.high < 0 && middle < -margin) return CostVerdict::faster;
  return gap.low >= -margin && gap.high <= margin ? CostVerdict::same : CostVerdict::inconclusive;
}

Judgement judge_means(std::span<const CostPart> pairs, double risk, double threshold) {
  const auto [ratio, margin] = mean_cost(pairs, risk);
  if (!margin) return {ratio};
  // The lower end is Student's, and the upper one is what swapping the sides would make of that.
  // So one vast outlier, on either side, gives no verdict. Once the interval holds 1 it can grow
  // more slowly, and stay finite.
  const double share = *margin / ratio;
  const double unclear = share + std::abs(std::log(ratio));
  const double reach = share < 1 ? std::min(-std::log1p(-share), unclear) : unclear;
  return from_logarithms(std::log(ratio), Interval{-reach, reach}, threshold);
}

Judgement judge_usual(std::span<const CostPart> pairs, double risk, double threshold) {
  std::vector<double> sorted;
  for (const CostPart& pair : pairs) sorted.push_back(std::log(pair.cost / pair.base));
  if (sorted.size() >= fewest_to_remove_lead) remove_lead(sorted);
  std::ranges::sort(sorted);
  const std::size_t trim = trim_of(sorted.size());
  if (trim > 0) risk *= trimmed_risk_share;
  return from_logarithms(trimmed_mean(sorted, trim), trimmed_mean_interval(sorted, trim, 1 - risk),
                         threshold);
}

double allowance_for(double doubtful_share) {
  const double share = std::min(doubtful_share, most_doubtful_share);
  return std::log((1 + share) / (1 - share));
}

Judgement widened(Judgement judgement, double allowance, double threshold) {
  if (!judgement.interval || allowance == 0) return judgement;
  const Interval logarithms{std::log(judgement.interval->low) - allowance,
                            std::log(judgement.interval->high) + allowance};
  return from_logarithms(std::log(judgement.ratio), logarithms, threshold);
}

std::vector<Judgement> judge_unpaired(std::span<const Unpaired> cases, double threshold) {
  const auto tested = std::max<std::ptrdiff_t>(std::ranges::count_if(cases, has_spread), 1);
  const double confidence = 1 - suite_risk / static_cast<double>(tested);
  std::vector<Judgement> judgements;
  for (const Unpaired& one : cases) {
    const auto [ratio, interval] = ratio_of(one.old_costs, one.new_costs, confidence).value();
    judgements.push_back(
        {ratio, interval,
         interval ? verdict_of(ratio, *interval, threshold) : CostVerdict::inconclusive});
  }
  return judgements;
}

void record(Run& run, const Judgement& judgement) {
  const ComparisonKind& keys = comparison_kind();
  keys.ratio.set(run, judgement.ratio);
  if (judgement.interval) {
    keys.ratio_low.set(run, judgement.interval->low);
    keys.ratio_high.set(run, judgement.interval->high);
  } else {
    for (const auto* end : {&keys.ratio_low, &keys.ratio_high}) {
      end->set_absent(run, "one sample shows no spread");
    }
  }
  keys.verdict.set(run, judgement.verdict);
}

void record_gap(Run& run, CostVerdict verdict) {
  comparison_kind().verdict.set(run, verdict);
  comparison_kind().ratio.set_absent(run, "a figure is zero or less");
  run.notes.emplace_back("A figure is zero or less, so the difference is judged, not the ratio.");
}

}  // namespace weir::compare
