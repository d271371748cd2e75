#include "compare/judgement.hpp"

#include <algorithm>
#include <array>
#include <cmath>

namespace weir::compare {
namespace {

/// Beyond this an interval says nothing, and its ends would not be finite numbers.
constexpr double widest_log_margin = 20;

Judgement from_logarithms(double centre, const std::optional<Interval>& interval,
                          double threshold) {
  Judgement judgement{.ratio = std::exp(centre)};
  if (!interval) return judgement;
  const double margin = std::min((interval->high - interval->low) / 2, widest_log_margin);
  judgement.interval = Interval{std::exp(centre - margin), std::exp(centre + margin)};
  judgement.verdict = verdict_of(judgement.ratio, *judgement.interval, threshold);
  return judgement;
}

std::vector<double> logarithms(std::vector<double> values) {
  for (double& value : values) value = std::log(value);
  return values;
}

bool has_spread(const Unpaired& one) {
  return one.old_costs.size() > 1 && one.new_costs.size() > 1;
}

}  // namespace

std::string_view to_string(Verdict verdict) {
  constexpr std::array<std::string_view, 4> names{"slower", "faster", "same", "inconclusive"};
  return names.at(static_cast<std::size_t>(verdict));
}

Verdict verdict_of(double ratio, const Interval& interval, double threshold) {
  if (interval.low > 1 && ratio > 1 + threshold) return Verdict::slower;
  if (interval.high < 1 && ratio < 1 - threshold) return Verdict::faster;
  if (interval.low >= 1 - threshold && interval.high <= 1 + threshold) return Verdict::same;
  return Verdict::inconclusive;
}

Judgement judge_pairs(std::span<const double> log_ratios, double risk, double threshold) {
  std::vector<double> sorted(log_ratios.begin(), log_ratios.end());
  std::ranges::sort(sorted);
  // With fewer than eight, the degrees of freedom that trimming costs are worth more.
  const std::size_t trim = sorted.size() < 8 ? 0 : sorted.size() / 5;
  return from_logarithms(trimmed_mean(sorted, trim), trimmed_mean_interval(sorted, trim, 1 - risk),
                         threshold);
}

std::vector<Judgement> judge_unpaired(std::span<const Unpaired> cases, double threshold) {
  const auto tested = std::max<std::ptrdiff_t>(std::ranges::count_if(cases, has_spread), 1);
  const double confidence = 1 - suite_risk / static_cast<double>(tested);
  std::vector<Judgement> judgements;
  for (const Unpaired& one : cases) {
    const std::vector<double> before = logarithms(one.old_costs);
    const std::vector<double> after = logarithms(one.new_costs);
    judgements.push_back(from_logarithms(
        mean(after) - mean(before), difference_interval(before, after, confidence), threshold));
  }
  return judgements;
}

void record(Run& run, const Judgement& judgement) {
  run.metrics.set("ratio", judgement.ratio, Better::lower);
  if (judgement.interval) {
    run.metrics.set("ratio_low", judgement.interval->low);
    run.metrics.set("ratio_high", judgement.interval->high);
  } else {
    for (const char* key : {"ratio_low", "ratio_high"}) {
      run.metrics.set_absent(key, "one sample shows no spread");
    }
  }
  run.details["verdict"] = to_string(judgement.verdict);
}

}  // namespace weir::compare
