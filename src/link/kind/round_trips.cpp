#include "link/kind/round_trips.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/percentiles.hpp"
#include "report/model/charts.hpp"

namespace weir::report {
namespace {

std::string key_of(std::string_view name) { return fmt::format("rtt_{}_ns", name); }

bool has_too_few_samples(const Measurement& measurement, std::string_view name) {
  const auto* known = std::ranges::find(reported_percentiles, name, &NamedPercentile::name);
  if (known == reported_percentiles.end()) return false;
  return std::ranges::any_of(measurement.repeats.runs, [&](const Run* run) {
    auto samples = run->metrics.number("rtt_sample_count");
    if (!samples) samples = run->metrics.number("received_packets");
    return run->status == measurement.status && samples && known->is_only_maximum(*samples);
  });
}

}  // namespace

Cell round_trip(const Measurement& measurement, std::string_view name) {
  if (has_too_few_samples(measurement, name)) return {.why_absent = "too few samples"};
  return measurement.cell(key_of(name));
}

void add_percentile_chart(Section& section, const Measurements& measurements, std::string title) {
  // Each step is a further nine, so equal spacing is a logarithmic axis of the tail.
  std::vector<std::string_view> names{"min"};
  LineChart blank{.title = std::move(title),
                  .x = {.title = "Percentile", .ticks = {{0, "min"}}},
                  .y = {"Round trip", Unit::nanoseconds, true}};
  const auto add_step = [&](std::string_view name, std::string text) {
    blank.x.ticks.push_back({static_cast<double>(names.size()), std::move(text)});
    names.push_back(name);
  };
  for (const auto& [name, percent] : reported_percentiles) {
    add_step(name, fmt::format("p{}", percent));
  }
  add_step("max", "max");

  std::vector<Line> lines;
  for (const Measurement* one : measurements) {
    Line line{one};
    for (std::size_t step = 0; step < names.size(); ++step) {
      const auto time = one->estimate(key_of(names[step]));
      if (!time || has_too_few_samples(*one, names[step])) continue;
      const auto& [x, text] = blank.x.ticks[step];
      line.points.push_back(point_of(x, text, *time, Unit::nanoseconds));
    }
    if (line.points.empty()) continue;
    line.settings = one->settings;
    lines.push_back(std::move(line));
  }
  add_lines(section, blank, std::move(lines));
}

}  // namespace weir::report
