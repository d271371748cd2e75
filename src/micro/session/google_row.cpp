#include "micro/session/google_row.hpp"

#include <algorithm>
#include <cmath>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <weir/statistics.hpp>

#include "core/median_of.hpp"
#include "micro/kind/google_benchmark.hpp"
#include "micro/kind/keys.hpp"

namespace weir::micro {
namespace {

/// In an iteration. A body that allocates more seldom gets no counter in Google's table.
constexpr double least_shown_allocations = 0.01;

GoogleRow::Counter load_counter(Node stored) {
  const GoogleCounterKeys& keys = micro_kind().google.counter;
  const std::string_view special = keys.non_finite.in(stored);
  const double otherwise = special == "inf" ? HUGE_VAL : special == "-inf" ? -HUGE_VAL : NAN;
  return {std::string{keys.name.in(stored)}, keys.value.in(stored).value_or(otherwise),
          keys.flags.in(stored).value_or(0), keys.one_k.in(stored).value_or(1000)};
}

std::vector<GoogleRow::Counter> counters_of(const Run& run, const Options& options) {
  const MicroKind& keys = micro_kind();
  std::vector<GoogleRow::Counter> counters;
  for (const Node stored : keys.google.counters.in(keys.google_benchmark.of(run))) {
    counters.push_back(load_counter(stored));
  }
  const auto add = [&](std::string_view key, GoogleRow::Counter counter) {
    const std::optional<double> value = run.metrics.number(key);
    if (!value || std::ranges::count(counters, counter.name, &GoogleRow::Counter::name) > 0) return;
    counter.value = *value;
    counters.push_back(std::move(counter));
  };
  add(keys.item_rate, {keys.item_rate.name, 0, GoogleRow::Counter::is_rate});
  add(keys.byte_rate, {keys.byte_rate.name, 0, GoogleRow::Counter::is_rate, 1024});
  // What perf counts is known only by its metrics.
  if (options.front == Front::native || !options.counters.perf_stat.empty()) {
    for (const auto& [key, value] : run.metrics.values()) {
      if (is_count(key)) add(key, {key});
    }
  } else {
    // An existing suite's table gets no counter that nobody asked for, but this one.
    if (keys.allocations.each.of(run) >= least_shown_allocations) {
      add(keys.allocations.each, {"allocs_per_iter"});
    }
    for (const std::string& event : options.counters.events) {
      add(counter_metric(event), {event});
    }
  }
  std::ranges::sort(counters, {}, &GoogleRow::Counter::name);
  return counters;
}

double variation_of(const std::vector<double>& values) {
  return mean(values) == 0 ? 0 : standard_deviation(values) / mean(values);
}

GoogleRow summarise(const Statistic& statistic, std::span<const GoogleRow* const> rows) {
  const auto of = [&](auto figure) {
    std::vector<double> values;
    for (const GoogleRow* row : rows) values.push_back(std::invoke(figure, *row));
    return statistic.compute(values);
  };
  GoogleRow result = *rows.front();
  result.kind = GoogleRow::Kind::statistic;
  result.aggregate_name = statistic.name;
  result.is_percentage = statistic.is_percentage;
  result.iterations = std::ssize(rows);
  result.real_time = of(&GoogleRow::real_time);
  result.cpu_time = of(&GoogleRow::cpu_time);
  result.notes.clear();
  result.memory_iterations = 0;
  for (const GoogleRow* row : rows) {
    if (row->label != result.label) result.label.clear();
    std::erase_if(result.counters, [&](const auto& one) { return !row->counter(one.name); });
  }
  for (GoogleRow::Counter& counter : result.counters) {
    counter.value =
        of([&](const GoogleRow& row) { return row.counter(counter.name).value_or(NAN); });
  }
  return result;
}

}  // namespace

GoogleRow row_of(const Run& run, GoogleRow row, const Options& options) {
  const MicroKind& keys = micro_kind();
  row.repetition_index = run.repeat;
  if (run.status == Status::failed) {
    (is_skipped(run) ? row.skipped : row.error) = run.notes.empty() ? "" : run.notes.front();
    return row;
  }
  const double scale = report::nanoseconds_in(name_of(row.time_unit));
  row.iterations = static_cast<std::int64_t>(keys.iterations.of(run).value_or(0));
  row.real_time = keys.real_time.of(run).value_or(NAN) / scale;
  row.cpu_time = keys.cpu_time.of(run).value_or(NAN) / scale;
  row.label = keys.google.label.in(keys.google_benchmark.of(run));
  row.complexity_n = keys.google.complexity_n.in(keys.google_benchmark.of(run)).value_or(0);
  row.memory_iterations =
      keys.google.memory_iterations.in(keys.google_benchmark.of(run)).value_or(0);
  row.counters = counters_of(run, options);
  row.notes = fmt::to_string(fmt::join(run.notes, " "));
  return row;
}

std::span<const UsualStatistic> usual_statistics() {
  using Values = const std::vector<double>&;
  static constexpr std::array<UsualStatistic, 4> usual{
      {{"mean", [](Values values) { return mean(values); }},
       {"median", [](Values values) { return median_of(values); }},
       {"stddev", [](Values values) { return standard_deviation(values); }},
       {"cv", variation_of, true}}};
  return usual;
}

std::vector<GoogleRow> statistics_of(std::span<const GoogleRow> repetitions,
                                     std::span<const Statistic> custom) {
  std::vector<const GoogleRow*> measured;
  for (const GoogleRow& row : repetitions) {
    if (!row.error && !row.skipped) measured.push_back(&row);
  }
  if (measured.size() < 2) return {};
  std::vector<Statistic> all;
  for (const auto& [name, compute, is_percentage] : usual_statistics()) {
    all.push_back({name, compute, is_percentage});
  }
  all.insert(all.end(), custom.begin(), custom.end());
  std::vector<GoogleRow> rows(all.size());
  std::ranges::transform(all, rows.begin(),
                         [&](const auto& one) { return summarise(one, measured); });
  return rows;
}

}  // namespace weir::micro
