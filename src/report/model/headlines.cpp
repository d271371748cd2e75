#include "report/model/headlines.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>

namespace weir::report {
namespace {

/// Past this share each way, not even a figure's first two digits are known.
constexpr double wide_margin = 0.1;

Headline::Figure best_figure(const Measurements& candidates, const MetricKey& metric,
                             const FigureFinish& finish) {
  const Measurements measured =
      select(candidates, [&](const Measurement& one) { return one.estimate(metric).has_value(); });
  if (measured.empty()) {
    return {.input = std::string{candidates.front()->input_label},
            .conditions = "No valid run measured it.",
            .subject = candidates.front()->run};
  }
  const Measurement* winner = std::ranges::min(measured, {}, [&](const Measurement* one) {
    return one->estimate(metric).value_or(Estimate{}).mean *
           (metric.traits.better == Better::lower ? 1 : -1);
  });
  Headline::Figure figure = figure_of(*winner, metric);
  figure.conditions = describe(winner->settings);
  if (measured.size() > 1) figure.basis += ", best of " + counted(measured.size(), "setting");
  finish(*winner, figure);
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

void add_headline(Report& report, std::string title, const Measurements& candidates,
                  const MetricKey& metric, const FigureFinish& finish) {
  const auto has_failed = [](const Measurement* one) { return one->status == Status::failed; };
  if (std::ranges::all_of(candidates, has_failed)) return;
  Measurements in_order = candidates;
  std::ranges::stable_sort(in_order, {}, &Measurement::input);
  Headline& headline = report.headlines.emplace_back(Headline{std::move(title)});
  const auto input = [](const Measurement& one) { return std::to_string(one.input); };
  for (const auto& [index, of_input] : group_by(in_order, input)) {
    headline.figures.push_back(best_figure(of_input, metric, finish));
  }
}

}  // namespace weir::report
