// How the samples of function runs are distributed.

#include <algorithm>
#include <array>
#include <unordered_map>

#include <fmt/core.h>

#include "micro/kind/keys.hpp"
#include "micro/kind/view.hpp"
#include "report/model/charts.hpp"
#include "report/model/tables.hpp"

namespace weir::report {
namespace {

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

}  // namespace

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

}  // namespace weir::report
