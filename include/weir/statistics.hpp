/// Statistics as pure functions of plain data. Those that need values throw std::domain_error when
/// they get none.
///
///     if (const auto interval = weir::mean_interval(times)) print(interval->low, interval->high);
///     std::ranges::sort(times);
///     print(weir::median(times), weir::percentile(times, 99));
#pragma once

#include <cstdint>
#include <optional>
#include <span>

namespace weir {

struct Interval {
  double low = 0;
  double high = 0;
};

double mean(std::span<const double> values);
/// Of a sample (n − 1 in the divisor); needs two values.
double standard_deviation(std::span<const double> values);

/// For an even count, the mean of the middle two.
double median(std::span<const double> sorted);
/// The least value that `percent` of all values do not exceed. It is always one of the values.
double percentile(std::span<const double> sorted, double percent);
/// The position of that value among `count`, from 1.
std::uint64_t percentile_rank(std::uint64_t count, double percent);

/// Student's interval for the mean of independent values; nothing for fewer than two.
std::optional<Interval> mean_interval(std::span<const double> values, double confidence = 0.95);

/// The same for a series in time, whose neighbours are alike: it is cut into ten stretches, and
/// their means count as the independent values. Nothing for fewer than five values.
std::optional<Interval> series_mean_interval(std::span<const double> series,
                                             double confidence = 0.95);

}  // namespace weir
