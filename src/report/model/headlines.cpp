#include "report/model/headlines.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/core.h>

namespace weir::report {
namespace {

/// Past this share each way, not even a figure's first two digits are known.
constexpr double wide_margin = 0.1;

Headline::Figure best_figure(const Measurements& candidates, const Contest& contest) {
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
  if (winner == nullptr) {
    return {.input = std::string{candidates.front()->input_label},
            .conditions = "No valid run measured it.",
            .subject = candidates.front()->run};
  }
  Headline::Figure figure = figure_of(*winner, contest.metric);
  figure.conditions = describe(winner->settings);
  if (entrants > 1) figure.basis += ", best of " + counted(entrants, "setting");
  if (contest.complete) contest.complete(*winner, figure);
  return figure;
}

}  // namespace

Headline::Figure figure_of(const Measurement& measurement, std::string_view metric) {
  Headline::Figure figure{.input = std::string{measurement.input_label},
                          .value = measurement.cell(metric),
                          .subject = measurement.run,
                          .metric = std::string{metric}};
  const std::optional<Estimate> found = measurement.estimate(metric);
  if (!found) return figure;
  figure.basis = basis_of(*found);
  const auto [low, high] = found->interval.value_or(Interval{found->mean, found->mean});
  if (std::max(high - found->mean, found->mean - low) > wide_margin * std::abs(found->mean)) {
    figure.cautions.push_back(fmt::format("Wide interval: it may be anywhere from {} to {}.",
                                          format(low, unit_of(metric)),
                                          format(high, unit_of(metric))));
  }
  const std::size_t runs = measurement.repeats.runs.size();
  if (const std::size_t left_out = runs - measurement.count(Status::valid); left_out > 0) {
    figure.cautions.push_back(fmt::format("Left out as not valid: {} of {} runs.", left_out, runs));
  }
  return figure;
}

void add_headline(Report& report, const Measurements& candidates, const Contest& contest) {
  const auto has_failed = [](const Measurement* one) { return one->status == Status::failed; };
  if (std::ranges::all_of(candidates, has_failed)) return;
  Measurements in_order = candidates;
  std::ranges::stable_sort(in_order, {}, &Measurement::input);
  Headline& headline = report.headlines.emplace_back(Headline{contest.title});
  const auto input = [](const Measurement& one) { return std::to_string(one.input); };
  for (const auto& [index, of_input] : group_by(in_order, input)) {
    headline.figures.push_back(best_figure(of_input, contest));
  }
}

}  // namespace weir::report
