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

/// The mean of what is left without the `trim` least and the `trim` greatest values.
double trimmed_mean(std::span<const double> sorted, std::size_t trim);
/// Tukey and McLaughlin's interval for that; nothing if fewer than two values are left.
std::optional<Interval> trimmed_mean_interval(std::span<const double> sorted, std::size_t trim,
                                              double confidence = 0.95);

/// Welch's interval for the mean of `after` less that of `before`; nothing if either has fewer than
/// two values.
std::optional<Interval> difference_interval(std::span<const double> before,
                                            std::span<const double> after,
                                            double confidence = 0.95);

/// As mean_interval() for a series in time, whose neighbours are alike: it is cut into ten
/// stretches, and their means count as the independent values. Nothing for fewer than five values.
std::optional<Interval> series_mean_interval(std::span<const double> series,
                                             double confidence = 0.95);

}  // namespace weir
