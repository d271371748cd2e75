// Function benchmarks.

#include <deque>

#include <fmt/core.h>

#include "core/node.hpp"
#include "core/text.hpp"
#include "micro/kind/console.hpp"
#include "micro/kind/counters.hpp"
#include "micro/kind/sample_times.hpp"
#include "report/model/charts.hpp"
#include "report/model/headlines.hpp"
#include "report/model/tables.hpp"
#include "report/views/views.hpp"

namespace weir::report {
namespace {

/// Among many benchmarks none is the headline.
constexpr std::size_t max_headlines = 4;

/// "sort/1024/threads:2" is of the family "sort/N/threads:2", at the argument 1024. Without such a
/// bare number the first named one counts, as in "sort/size:1024".
Measurement with_argument(Measurement measurement) {
  std::string family = measurement.run->name;
  for (const char before : {'/', ':'}) {
    for (std::size_t at = 0; (at = family.find(before, at)) != std::string::npos;) {
      ++at;
      const std::string_view part = std::string_view{family}.substr(at, family.find('/', at) - at);
      const auto argument = parse_number<std::uint64_t>(part);
      if (!argument) continue;
      family.replace(at, part.size(), "N");
      measurement.settings = {{.key = "family", .text = family, .notable = true},
                              {.key = "argument", .number = static_cast<double>(*argument)}};
      return measurement;
    }
  }
  return measurement;
}

Cell counters_of(const Measurement& one) {
  std::vector<std::string> parts{std::string{label_of(*one.run)}};
  const auto add = [&](const std::string& key) {
    if (!is_other_counter(key)) return;
    const std::string text = one.cell(key).text;
    parts.push_back(fmt::format("{} {}", key, text.empty() ? "–" : text));
  };
  for (const auto& [key, value] : one.run->metrics.values()) add(key);
  for (const auto& [key, reason] : one.run->metrics.absent()) add(key);
  return {join_known(parts)};
}

Cell counts_in(const Measurement& one) {
  Run average;
  for (const auto& [key, value] : one.run->metrics.values()) {
    const auto of_run = [&wanted = key](const Run& run) { return run.metrics.number(wanted); };
    if (const auto mean = one.mean(of_run)) average.metrics.set(key, *mean);
  }
  return {join_known(counts_of(average))};
}

}  // namespace

void view_micro(Report& report, const Measurements& all) {
  const auto by_name = group_by(all, [](const Measurement& one) { return one.name; });
  if (by_name.size() <= max_headlines) {
    for (const auto& [name, runs] : by_name) {
      Contest contest{name, "real_time_ns", Better::lower};
      // The name has the parameters, and a function's "size" need not be in bytes.
      contest.complete = [](const Measurement&, Headline::Figure& figure) {
        figure.conditions = "";
      };
      add_headline(report, runs, contest);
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
                                          {"In one iteration", counts_in, Table::Content::text},
                                          {"Counters", counters_of, Table::Content::text},
                                          runs_column()}));
  if (!select(all, [](const Measurement& one) { return has_interval(*one.run); }).empty()) {
    section.introduction +=
        " The ± of a lone run, or of repetitions in one process, covers that process only; another "
        "can differ by more.";
  }
  add_sample_times(section, all);
  report.sections.push_back(std::move(section));
}

}  // namespace weir::report
