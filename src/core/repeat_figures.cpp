#include "core/repeat_figures.hpp"

#include <algorithm>
#include <cmath>
#include <map>
#include <tuple>

#include "core/kind.hpp"

namespace weir {
namespace {

/// Beyond this an interval says nothing, and its ends would not be finite numbers.
constexpr double widest_log_margin = 20;

std::optional<Interval> widened(std::optional<Interval> interval, double margin) {
  if (interval) interval = Interval{interval->low - margin, interval->high + margin};
  return interval;
}

double allowance_of(const RepeatFigures& one, const RepeatFigures& other) {
  return std::min(one.processes, other.processes) == 1 ? lone_process_allowance : 0;
}

}  // namespace

RepeatFigures figures_of(const Repeats& repeats, Status status,
                         const std::function<std::optional<double>(const Run&)>& figure) {
  // The usual case, which a report asks for a dozen times a row.
  if (repeats.runs.size() == 1) {
    const Run& run = *repeats.runs.front();
    const std::optional<double> value = run.status == status ? figure(run) : std::nullopt;
    return value ? RepeatFigures{{*value}, 1, 1} : RepeatFigures{};
  }
  // In containers every process can have the same id, so the file counts too. Where no id is
  // stored, a repeat's number that comes again shows another process.
  std::map<std::tuple<std::string_view, std::int64_t, std::size_t>, std::vector<double>> processes;
  std::map<std::pair<std::string_view, std::int64_t>, std::size_t> times_seen;
  RepeatFigures figures;
  for (const Run* run : repeats.runs) {
    const std::string_view file = shared_details().file.of(*run);
    const std::size_t turn = run->process_id == 0 ? times_seen[{file, run->repeat}]++ : 0;
    const std::optional<double> value = run->status == status ? figure(*run) : std::nullopt;
    if (!value) continue;
    processes[{file, run->process_id, turn}].push_back(*value);
    ++figures.runs;
  }
  figures.processes = processes.size();
  for (const auto& [process, values] : processes) figures.values.push_back(mean(values));
  if (processes.size() == 1) figures.values = std::move(processes.begin()->second);
  return figures;
}

RepeatFigures figures_of(const Repeats& repeats, std::string_view metric) {
  return figures_of(repeats, Status::valid,
                    [&](const Run& run) { return run.metrics.number(metric); });
}

std::optional<Interval> difference_of(const RepeatFigures& before, const RepeatFigures& after,
                                      double confidence) {
  const double size = std::max(std::abs(mean(before.values)), std::abs(mean(after.values)));
  return widened(difference_interval(before.values, after.values, confidence),
                 allowance_of(before, after) * size);
}

std::optional<RatioEstimate> ratio_of(RepeatFigures before, RepeatFigures after,
                                      double confidence) {
  for (const RepeatFigures* side : {&before, &after}) {
    if (side->values.empty() || std::ranges::min(side->values) <= 0) return std::nullopt;
  }
  RatioEstimate found{mean(after.values) / mean(before.values)};
  // As shares of their own side's mean, their spread is that of the ratio's logarithm.
  for (RepeatFigures* side : {&before, &after}) {
    const double centre = mean(side->values);
    for (double& value : side->values) value /= centre;
  }
  if (const auto gap = difference_interval(before.values, after.values, confidence)) {
    const double margin = std::min(
        (gap->high - gap->low) / 2 + std::log1p(allowance_of(before, after)), widest_log_margin);
    found.interval = Interval{found.ratio * std::exp(-margin), found.ratio * std::exp(margin)};
  }
  return found;
}

std::optional<Estimate> Repeats::estimate(std::string_view metric) const {
  const RepeatFigures figures = figures_of(*this, metric);
  if (figures.values.empty()) return std::nullopt;
  const double centre = mean(figures.values);
  const double allowance = allowance_of(figures, figures) * std::abs(centre);
  return Estimate{centre, widened(mean_interval(figures.values), allowance), figures.runs,
                  figures.processes};
}

std::vector<Repeats> group_repeats(std::span<const Run> runs) {
  std::vector<Repeats> groups;
  std::map<std::pair<std::string_view, std::string_view>, std::size_t> positions;
  for (const Run& run : runs) {
    const auto [position, is_new] = positions.try_emplace({run.kind, run.name}, groups.size());
    if (is_new) groups.emplace_back();
    groups[position->second].runs.push_back(&run);
  }
  return groups;
}

}  // namespace weir
