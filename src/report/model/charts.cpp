#include "report/model/charts.hpp"

#include <algorithm>
#include <set>
#include <unordered_set>

#include <fmt/format.h>

#include "core/node.hpp"

namespace weir::report {
namespace {

/// As many as there are colours that can be told apart.
constexpr std::size_t max_series = 8;
constexpr std::size_t max_charts = 4;
constexpr std::size_t max_bars = 24;
constexpr std::size_t max_ticks = 12;
/// Past this ratio of largest to smallest, a linear axis hides the small values.
constexpr double wide_range = 30;

std::optional<double> x_of(const Measurement& measurement, const Plot& plot) {
  if (!plot.parameter.empty()) return measurement.parameter(plot.parameter);
  const Setting* setting = find_setting(measurement.settings, plot.setting);
  return setting != nullptr && !setting->derived ? setting->number : std::nullopt;
}

bool is_fixed(const Setting& setting, const Plot& plot) {
  return setting.key != plot.setting && !setting.derived;
}

/// Measurements that share an input and all other settings, split so that none shares an x too.
std::vector<Measurements> group_alike(const Measurements& measurements, const Plot& plot) {
  const auto key = [&](const Measurement& one) {
    std::string text = std::to_string(one.input);
    for (const Setting& setting : one.settings) {
      if (is_fixed(setting, plot)) text.append(1, '\0').append(setting.text);
    }
    return text;
  };
  std::vector<Measurements> groups;
  for (auto& [alike, group] : group_by(measurements, key)) {
    const auto x = [&](const Measurement* one) { return x_of(*one, plot); };
    std::ranges::stable_sort(group, {}, x);
    if (std::ranges::adjacent_find(group, {}, x) == group.end()) {
      groups.push_back(std::move(group));
    } else {
      // They differ in something that is not on record, so nothing says which points belong
      // together.
      for (const Measurement* one : group) groups.push_back({one});
    }
  }
  return groups;
}

void fit_axis(LineChart::Axis& axis, const std::set<double>& values) {
  const bool is_wide = *values.rbegin() >= wide_range * *values.begin();
  axis.logarithmic = *values.begin() > 0 && (axis.logarithmic || is_wide);
}

void fit_axes(LineChart& chart) {
  std::set<double> xs;
  std::set<double> ys;
  for (const LineChart::Series& series : chart.series) {
    for (const LineChart::Point& point : series.points) {
      xs.insert(point.x);
      ys.insert(point.y);
    }
  }
  fit_axis(chart.y, ys);
  if (!chart.x.ticks.empty()) return;
  fit_axis(chart.x, xs);
  if (xs.size() > max_ticks || chart.x.unit == Unit::bit_rate) return;
  for (const double x : xs) chart.x.ticks.push_back({x, format(x, chart.x.unit)});
}

void label_series(LineChart& chart, std::span<Line> lines) {
  std::vector<RunSettings> settings;
  for (Line& line : lines) {
    if (const std::string_view input = line.first->input_label; !input.empty()) {
      line.settings.insert(line.settings.begin(),
                           {.key = "the input", .text = std::string{input}, .notable = true});
    }
    settings.push_back(std::move(line.settings));
  }
  const auto [shared, labels] = contrast(settings);
  chart.caption = shared;
  for (std::size_t index = 0; index < lines.size(); ++index) {
    const bool tells = lines.size() == 1 ||
                       (!labels[index].empty() && std::ranges::count(labels, labels[index]) == 1);
    chart.series.push_back({tells ? labels[index] : lines[index].first->label(),
                            lines[index].first->input, std::move(lines[index].points)});
  }
}

}  // namespace

LineChart::Point point_of(double x, std::string_view x_text, const Estimate& y, Unit unit) {
  return {x, y.mean, y.interval,
          fmt::format("{}: {}", x_text,
                      join_known({format(y.mean, unit), format_spread(y, unit)}, " "))};
}

Measurements add_plot(Section& section, const Measurements& measurements, const Plot& plot) {
  const Unit unit = unit_of(plot.metric);
  const Measurements drawable = select(measurements, [&](const Measurement& one) {
    return x_of(one, plot) && one.estimate(plot.metric);
  });
  std::vector<Line> lines;
  std::unordered_set<const Measurement*> drawn;
  for (const Measurements& group : group_alike(drawable, plot)) {
    if (group.size() == 1 && (!plot.lone_points || drawable.size() == 1)) continue;
    Line& line = lines.emplace_back(Line{group.front()});
    drawn.insert(group.begin(), group.end());
    if (lines.size() > max_series * max_charts) continue;
    for (const Setting& setting : group.front()->settings) {
      if (is_fixed(setting, plot)) line.settings.push_back(setting);
    }
    for (const Measurement* one : group) {
      const double x = x_of(*one, plot).value_or(0);
      line.points.push_back(point_of(x, format(x, plot.x.unit),
                                     one->estimate(plot.metric).value_or(Estimate{}), unit));
    }
  }
  add_lines(section, {.title = plot.title, .x = plot.x, .y = {plot.metric_title, unit}},
            std::move(lines));
  return select(measurements, [&](const Measurement& one) { return !drawn.contains(&one); });
}

void add_lines(Section& section, const LineChart& blank, std::vector<Line> lines) {
  const std::size_t shown = std::min(lines.size(), max_series * max_charts);
  const std::size_t charts = (shown + max_series - 1) / max_series;
  for (std::size_t index = 0; index < charts; ++index) {
    const std::size_t begin = index * shown / charts;
    const std::size_t end = (index + 1) * shown / charts;
    LineChart& chart = section.line_charts.emplace_back(blank);
    if (charts > 1) chart.title += fmt::format(" ({} of {})", index + 1, charts);
    label_series(chart, std::span{lines}.subspan(begin, end - begin));
    fit_axes(chart);
    if (end == shown && shown < lines.size()) {
      const std::string rest = counted(lines.size() - shown, "more line");
      chart.caption = join_known({chart.caption, "the table has the figures of " + rest}, "; ");
    }
  }
}

void add_bars(Section& section, BarChart chart) {
  if (chart.bars.empty()) return;
  if (chart.bars.size() > max_bars) {
    const std::string cut =
        fmt::format("the first {} of {}", max_bars, counted(chart.bars.size(), "measurement"));
    chart.caption = join_known({chart.caption, cut}, "; ");
    chart.bars.resize(max_bars);
  }
  section.bar_charts.push_back(std::move(chart));
}

void add_bars(Section& section, const Measurements& measurements, std::string title,
              std::string_view metric) {
  BarChart chart{.title = std::move(title), .parts = {""}};
  for (const Measurement* one : measurements) {
    if (const auto found = one->estimate(metric)) {
      chart.bars.push_back({one->label(), {found->mean}, format(found->mean, unit_of(metric))});
    }
  }
  if (chart.bars.size() > 1) add_bars(section, std::move(chart));
}

}  // namespace weir::report
