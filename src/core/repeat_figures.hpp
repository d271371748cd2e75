/// The independent figures among repeats, from which every mean, interval and ratio of them is
/// made.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include <weir/summary.hpp>

namespace weir {

/// The share by which another process could differ, which the runs of one cannot show.
inline constexpr double lone_process_allowance = 0.1;

struct RepeatFigures {
  /// The mean of each process's runs; of a lone process, the runs themselves.
  std::vector<double> values;
  std::size_t processes = 0;
  std::size_t runs = 0;
};

/// Of the runs of that status for which `figure` gives one.
RepeatFigures figures_of(const Repeats& repeats, Status status,
                         const std::function<std::optional<double>(const Run&)>& figure);
/// Of the valid runs.
RepeatFigures figures_of(const Repeats& repeats, std::string_view metric);

/// Welch's interval for the mean of `after` less that of `before`, with the allowance if either is
/// of one process. Nothing if either has a single figure.
std::optional<Interval> difference_of(const RepeatFigures& before, const RepeatFigures& after,
                                      double confidence);

struct RatioEstimate {
  double ratio = 1;
  std::optional<Interval> interval;
};

/// The same for the mean of `after` ÷ that of `before`. Nothing unless both have figures, all above
/// zero.
std::optional<RatioEstimate> ratio_of(RepeatFigures before, RepeatFigures after, double confidence);

}  // namespace weir
