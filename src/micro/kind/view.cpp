#include <algorithm>
#include <array>
#include <cmath>
#include <deque>
#include <unordered_map>

#include <fmt/format.h>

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

/// The engine chose it, so an interval would mean nothing.
Cell iterations_cell(const Measurement& one) {
  const auto mean = one.mean([](const Run& run) { return micro::micro_kind().iterations.of(run); });
  return {mean ? format(std::round(*mean), Unit::count) : ""};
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

using Times = std::vector<double>;

/// Sorted, of all its valid runs.
Times sorted_times_of(const Measurement& measurement) {
  Times times;
  for (const Run* run : measurement.repeats.runs) {
    const Times* samples = run->samples.find(micro::micro_kind().real_time);
    if (samples == nullptr || run->status != Status::valid) continue;
    times.insert(times.end(), samples->begin(), samples->end());
  }
  std::ranges::sort(times);
  return times;
}

/// A histogram in a line of text, from the 5th to the 95th percentile.
std::string shape_of(const Times& times) {
  constexpr std::array<std::string_view, 8> bars{"▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  std::array<std::size_t, 12> counts{};
  const double low = percentile(times, 5);
  const double high = percentile(times, 95);
  for (const double time : times) {
    if (time < low || time > high) continue;
    const double share = (time - low) / (high - low);
    // Not a number if all are the same.
    const double place = share >= 0 && share <= 1 ? share : 0.5;
    ++counts[std::min(static_cast<std::size_t>(place * counts.size()), counts.size() - 1)];
  }
  const std::size_t most = std::ranges::max(counts);
  std::string shape;
  for (const std::size_t count : counts) shape += bars[(count * 7 + most - 1) / most];
  return shape;
}

/// Against the median, so that cases of any speed share a chart. The table has the extremes, which
/// would flatten all else.
Line line_of(const Measurement& measurement, const Times& times) {
  Line line{&measurement};
  for (int percent = 5; percent < 100; percent += 5) {
    const double time = percentile(times, percent);
    line.points.push_back({static_cast<double>(percent), 100 * (time / percentile(times, 50) - 1),
                           std::nullopt,
                           fmt::format("p{}: {}", percent, format(time, Unit::nanoseconds))});
  }
  return line;
}

/// A chart and a table, of the measurements whose valid runs have samples.
void add_sample_times(Section& section, const Measurements& all) {
  std::unordered_map<const Measurement*, Times> times;
  Measurements sampled;
  std::vector<Line> lines;
  for (const Measurement* one : all) {
    const Times& sorted = times[one] = sorted_times_of(*one);
    if (sorted.size() < 2 || !(percentile(sorted, 50) > 0)) continue;
    sampled.push_back(one);
    lines.push_back(line_of(*one, sorted));
  }
  LineChart blank{.title = "Distribution of the samples",
                  .x = {.title = "Percentile"},
                  .y = {"Time, against the median", Unit::percent}};
  for (const double percent : {5, 25, 50, 75, 95}) {
    blank.x.ticks.push_back({percent, fmt::format("p{}", percent)});
  }
  add_lines(section, blank, std::move(lines));

  const auto at = [&](double percent) {
    return [&, percent](const Measurement& one) {
      return Cell{format(percentile(times.at(&one), percent), Unit::nanoseconds)};
    };
  };
  const auto shape = [&](const Measurement& one) { return Cell{shape_of(times.at(&one))}; };
  const auto count = [&](const Measurement& one) {
    return Cell{format(static_cast<double>(times.at(&one).size()), Unit::count)};
  };
  Table table = tabulate(sampled,
                         {{"Least", at(0)},
                          {"p5", at(5)},
                          {"Median", at(50)},
                          {"p95", at(95)},
                          {"Most", at(100)},
                          {"Shape, p5 to p95", shape},
                          {"Samples", count}},
                         Notes::left_out);
  table.title = "Samples, each the mean of a batch of iterations";
  section.tables.push_back(std::move(table));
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
                                          {"Iterations", iterations_cell},
                                          {"In one iteration", counts_in, Table::Content::text},
                                          {"Counters", counters_cell, Table::Content::text},
                                          runs_column()}));
  const auto any = [&](auto holds) {
    return std::ranges::any_of(all, [&](const Measurement* one) { return holds(*one->run); });
  };
  if (any(has_lone_interval)) {
    section.introduction +=
        " The ± of a run in a single process covers that one only; another can differ by more.";
  }
  if (any([&](const Run& run) { return keys.quick.of(run); })) {
    section.introduction += " Quick runs last a few milliseconds, and can miss a rare cost.";
  }
  add_sample_times(section, all);
  report.sections.push_back(std::move(section));
}

}  // namespace weir::report
