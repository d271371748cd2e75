#include "timing/ranking.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "compare/command/runner.hpp"
#include "compare/pair_series.hpp"

namespace weir::timing {
namespace {

using compare::CostVerdict;
using compare::Judgement;

/// Whatever the machine did between the sets looks like a difference, so this allows what stored
/// results do, and for all that either waited for a core.
Judgement judge_apart(const TimeSeries& one, const TimeSeries& base, const RankingRules& rules) {
  const auto [ratio, interval] =
      ratio_of({base.times, 1}, {one.times, 1}, 1 - rules.risk).value_or(RatioEstimate{});
  const double doubt = std::max({one.queued_share, base.queued_share, rules.paused_share});
  Judgement judgement{ratio, interval};
  if (interval) judgement.verdict = compare::verdict_of(ratio, *interval, rules.threshold);
  return compare::widened(judgement, compare::allowance_for(doubt), rules.threshold);
}

Standing judge_series(const TimeSeries& one, const TimeSeries& base, const RankingRules& rules) {
  if (one.set != base.set) return {.to_reference = judge_apart(one, base, rules), .is_apart = true};
  std::vector<CostPart> pairs;
  for (std::size_t round = 0; round < std::min(one.times.size(), base.times.size()); ++round) {
    pairs.push_back({one.times[round], base.times[round]});
  }
  const auto judged_by = [&](auto judge) {
    return compare::widened(judge(pairs, rules.risk / 2, rules.threshold),
                            compare::allowance_for(rules.paused_share), rules.threshold);
  };
  Judgement means = judged_by(compare::judge_means);
  if (means.verdict == CostVerdict::inconclusive) {
    // Bursts of load hide a few percent in the means, and the usual round shows it.
    const Judgement usual = judged_by(compare::judge_usual);
    if ((usual.ratio > 1) == (means.ratio > 1) &&
        compare::may_stand_for(usual, means, rules.threshold)) {
      return {.to_reference = usual, .is_usual = true};
    }
  }
  if (means.verdict == CostVerdict::same && pairs.size() < compare::runs_for_same) {
    means.verdict = CostVerdict::inconclusive;
  }
  return {.to_reference = means};
}

}  // namespace

std::vector<Standing> rank_series(std::span<const TimeSeries> all, const RankingRules& rules) {
  std::vector<double> means;
  for (const TimeSeries& one : all) means.push_back(mean(one.times));
  std::vector<std::size_t> order(all.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::stable_sort(order, {}, [&](std::size_t at) { return means[at]; });

  // The data choose which pairs are looked at, so every pair has its share of the risk.
  RankingRules each = rules;
  const auto count = static_cast<double>(all.size());
  each.risk /= std::max(count * (count - 1) / 2, 1.0);

  std::vector<Standing> standings(all.size());
  for (std::size_t place = 0, first_of_rank = 0; place < order.size(); ++place) {
    const std::size_t at = order[place];
    const std::size_t reference = rules.reference.value_or(order.front());
    Standing& standing = standings[at];
    standing = at == reference ? Standing{.is_reference = true}
                               : judge_series(all[at], all[reference], each);
    standing.is_settled =
        standing.is_reference || standing.to_reference.verdict != CostVerdict::inconclusive;
    if (place == 0) continue;
    const CostVerdict verdict =
        judge_series(all[at], all[order[first_of_rank]], each).to_reference.verdict;
    if (verdict == CostVerdict::slower) first_of_rank = place;
    standing.rank = first_of_rank + 1;
    standing.is_settled = standing.is_settled && verdict != CostVerdict::inconclusive;
  }
  return standings;
}

}  // namespace weir::timing
