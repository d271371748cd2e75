// Function benchmarks.

#include <algorithm>
#include <array>
#include <charconv>
#include <deque>

#include <fmt/core.h>

#include "report/environment_node.hpp"
#include "report/lookup.hpp"
#include "report/model/charts.hpp"
#include "report/model/headlines.hpp"
#include "report/model/tables.hpp"
#include "report/views/views.hpp"

namespace weir::report {
namespace {

/// Among many benchmarks none is the headline.
constexpr std::size_t max_headlines = 4;

constexpr std::array<std::string_view, 5> own_columns{"real_time_ns", "cpu_time_ns", "iterations",
                                                      "items_per_second", "bytes_per_second"};

/// "sort/1024/threads:2" is of the family "sort/N/threads:2", at the argument 1024.
Measurement with_argument(Measurement measurement) {
  std::string family = measurement.run->name;
  for (std::size_t at = family.find('/'); at != std::string::npos; at = family.find('/', at + 1)) {
    const std::string_view part =
        std::string_view{family}.substr(at + 1, family.find('/', at + 1) - at - 1);
    std::uint64_t argument = 0;
    const auto [end, error] = std::from_chars(part.begin(), part.end(), argument);
    if (error != std::errc{} || end != part.end()) continue;
    family.replace(at + 1, part.size(), "N");
    measurement.settings = {{.key = "family", .text = family, .notable = true},
                            {.key = "argument", .number = static_cast<double>(argument)}};
    break;
  }
  return measurement;
}

Cell counters_of(const Measurement& one) {
  std::vector<std::string> parts{std::string{text_at(one.run->details, "label")}};
  const auto add = [&](const std::string& key) {
    if (std::ranges::count(own_columns, key) > 0) return;
    const std::string text = one.cell(key).text;
    parts.push_back(fmt::format("{} {}", key, text.empty() ? "–" : text));
  };
  for (const auto& [key, value] : one.run->metrics.values()) add(key);
  for (const auto& [key, reason] : one.run->metrics.absent()) add(key);
  return {join_known(parts)};
}

}  // namespace

void view_micro(Report& report, const Measurements& all) {
  const auto by_name = group_by(all, [](const Measurement& one) { return one.name; });
  if (by_name.size() <= max_headlines) {
    for (const auto& [name, runs] : by_name) {
      add_headline(report, runs, {name, "real_time_ns", Better::lower});
    }
  }

  Section section{Place::other, "Functions", "The time of one iteration."};
  std::deque<Measurement> copies;
  Measurements with_arguments;
  for (const Measurement* one : all) {
    with_arguments.push_back(&copies.emplace_back(with_argument(*one)));
  }
  const Measurements rest =
      add_plot(section, with_arguments,
               {"Time against argument", "argument", {"N", Unit::count}, "real_time_ns", "Time"});
  add_bars(section, rest, section.line_charts.empty() ? "Time" : "Other functions", "real_time_ns");
  section.tables.push_back(tabulate(all, {{"Time", "real_time_ns"},
                                          {"CPU time", "cpu_time_ns"},
                                          {"Items/s", "items_per_second"},
                                          {"Bytes/s", "bytes_per_second"},
                                          {"Iterations", "iterations"},
                                          {"Counters", counters_of, Table::Content::text},
                                          runs_column()}));
  report.sections.push_back(std::move(section));
}

}  // namespace weir::report
