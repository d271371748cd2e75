#include "report/model/headlines.hpp"

#include <algorithm>

namespace weir::report {
namespace {

Headline::Figure figure_of(const Measurements& candidates, const Contest& contest) {
  const Measurement* winner = nullptr;
  Estimate best;
  std::size_t entrants = 0;
  for (const Measurement* one : candidates) {
    const auto found = one->estimate(contest.metric);
    if (!found) continue;
    ++entrants;
    if (winner == nullptr ||
        (contest.better == Better::higher ? found->mean > best.mean : found->mean < best.mean)) {
      winner = one;
      best = *found;
    }
  }
  Headline::Figure figure{.input = std::string{candidates.front()->input_label}};
  if (winner == nullptr) {
    figure.conditions = "No valid run measured it.";
    return figure;
  }
  figure.value = winner->cell(contest.metric);
  figure.conditions = describe(winner->settings);
  figure.basis = best.count > 1 ? "mean of " + counted(best.count, "run") : "1 run";
  if (entrants > 1) figure.basis += ", best of " + counted(entrants, "setting");
  if (contest.complete) contest.complete(*winner, figure);
  return figure;
}

}  // namespace

void add_headline(Report& report, const Measurements& candidates, const Contest& contest) {
  const auto has_failed = [](const Measurement* one) { return one->status == Status::failed; };
  if (std::ranges::all_of(candidates, has_failed)) return;
  Measurements in_order = candidates;
  std::ranges::stable_sort(in_order, {}, &Measurement::input);
  Headline& headline = report.headlines.emplace_back(Headline{contest.title});
  const auto input = [](const Measurement& one) { return std::to_string(one.input); };
  for (const auto& [index, of_input] : group_by(in_order, input)) {
    headline.figures.push_back(figure_of(of_input, contest));
  }
}

}  // namespace weir::report
