/// The repeats of one measurement, taken together. Reports, sweeps and comparisons all use this.
///
///     for (const weir::Repeats& repeats : weir::group_repeats(result.runs)) {
///       if (const auto rate = repeats.estimate("received_bits_per_second")) print(rate->mean);
///     }
#pragma once

#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <weir/run.hpp>
#include <weir/statistics.hpp>

namespace weir {

/// A process counts once, however many runs it took: its memory layout biases them all alike.
struct Estimate {
  /// Of the processes' means.
  double mean = 0;
  /// Student's 95% interval over the processes. With only one it is over its runs, and 10% wider
  /// each way for what another could differ by. Nothing for a single run.
  std::optional<Interval> interval;
  /// Of runs.
  std::size_t count = 0;
  std::size_t processes = 0;
};

/// Runs of one kind and name. They point into what group_repeats() was given.
struct Repeats {
  std::vector<const Run*> runs;

  /// Over the valid runs that have the metric; nothing if there are none.
  [[nodiscard]] std::optional<Estimate> estimate(std::string_view metric) const;
};

/// In the order in which each kind and name first appears.
std::vector<Repeats> group_repeats(std::span<const Run> runs);

}  // namespace weir
