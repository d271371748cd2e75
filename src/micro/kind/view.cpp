#include <deque>

#include "core/text.hpp"
#include "micro/kind/console.hpp"
#include "micro/kind/keys.hpp"
#include "micro/kind/view.hpp"
#include "report/model/charts.hpp"
#include "report/model/headlines.hpp"
#include "report/model/tables.hpp"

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

std::optional<double> mean_of(const Measurement& one, const std::string& key) {
  return one.mean([&](const Run& run) { return run.metrics.number(key); });
}

Cell counters_cell(const Measurement& one) {
  const auto counters = own_counters_of(*one.run, std::bind_front(mean_of, std::cref(one)));
  return {join_known({std::string{label_of(*one.run)}, join_known(counters)})};
}

Cell counts_in(const Measurement& one) {
  Run average;
  for (const auto& [key, value] : one.run->metrics.values()) {
    if (const auto mean = mean_of(one, key)) average.metrics.set(key, *mean);
  }
  return {join_known(counts_of(average))};
}

}  // namespace

std::vector<FigureColumn> function_summary() {
  const micro::MicroKind& kind = micro::micro_kind();
  return {{"Time", kind.real_time.name},
          {"CPU time", kind.cpu_time.name},
          {"Items/s", kind.item_rate.name}};
}

void view_micro(Report& report, const Measurements& all) {
  const micro::MicroKind& keys = micro::micro_kind();
  const std::string& time = keys.real_time.name;
  const auto by_name = group_by(all, [](const Measurement& one) { return one.name; });
  if (by_name.size() <= max_headlines) {
    for (const auto& [name, runs] : by_name) {
      // The name has the parameters, and a function's "size" need not be in bytes.
      add_headline(report, name, runs, keys.real_time,
                   [](const Measurement&, Headline::Figure& figure) { figure.conditions = ""; });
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
               {"Time against argument", "argument", {"N", Unit::count}, time, "Time"});
  add_bars(section, rest, section.line_charts.empty() ? "Time" : "Other functions", time);
  section.tables.push_back(tabulate(all, {{"Time", time},
                                          {"CPU time", keys.cpu_time.name},
                                          {"Items/s", keys.item_rate.name},
                                          {"Bytes/s", keys.byte_rate.name},
                                          {"Iterations", keys.iterations.name},
                                          {"In one iteration", counts_in, Table::Content::text},
                                          {"Counters", counters_cell, Table::Content::text},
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
