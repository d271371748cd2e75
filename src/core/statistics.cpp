#include <weir/statistics.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>
#include <vector>

#include <boost/math/distributions/students_t.hpp>

namespace weir {
namespace {

void require_values(std::size_t count, std::size_t least) {
  if (count < least) throw std::domain_error("too few values for this statistic");
}

Interval student_interval(double centre, double error, double freedom, double confidence) {
  const double margin = error * quantile(boost::math::students_t{freedom}, (1 + confidence) / 2);
  return {centre - margin, centre + margin};
}

}  // namespace

double mean(std::span<const double> values) {
  require_values(values.size(), 1);
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double standard_deviation(std::span<const double> values) {
  require_values(values.size(), 2);
  const double average = mean(values);
  double squares = 0;
  for (const double value : values) squares += (value - average) * (value - average);
  return std::sqrt(squares / static_cast<double>(values.size() - 1));
}

double median(std::span<const double> sorted) {
  require_values(sorted.size(), 1);
  return std::midpoint(sorted[(sorted.size() - 1) / 2], sorted[sorted.size() / 2]);
}

double percentile(std::span<const double> sorted, double percent) {
  return sorted[percentile_rank(sorted.size(), percent) - 1];
}

std::uint64_t percentile_rank(std::uint64_t count, double percent) {
  require_values(count, 1);
  if (!(percent >= 0 && percent <= 100)) throw std::domain_error("a percentile is from 0 to 100");
  if (percent == 100) return count;
  // 99.9% of 1000 comes to a hair over 999 in binary, which must not round up to 1000.
  const double position = percent / 100 * static_cast<double>(count) * (1 - 1e-15);
  return std::clamp<std::uint64_t>(static_cast<std::uint64_t>(std::ceil(position)), 1, count);
}

std::optional<Interval> mean_interval(std::span<const double> values, double confidence) {
  if (values.size() < 2) return std::nullopt;
  const auto count = static_cast<double>(values.size());
  return student_interval(mean(values), standard_deviation(values) / std::sqrt(count), count - 1,
                          confidence);
}

double trimmed_mean(std::span<const double> sorted, std::size_t trim) {
  require_values(sorted.size(), 2 * trim + 1);
  return mean(sorted.subspan(trim, sorted.size() - 2 * trim));
}

std::optional<Interval> trimmed_mean_interval(std::span<const double> sorted, std::size_t trim,
                                              double confidence) {
  if (sorted.size() < 2 * trim + 2) return std::nullopt;
  std::vector<double> clamped(sorted.begin(), sorted.end());
  for (double& value : clamped) {
    value = std::clamp(value, sorted[trim], sorted[sorted.size() - 1 - trim]);
  }
  const auto count = static_cast<double>(sorted.size());
  const auto kept = static_cast<double>(sorted.size() - 2 * trim);
  const double error = standard_deviation(clamped) * std::sqrt((count - 1) / (kept * (kept - 1)));
  return student_interval(trimmed_mean(sorted, trim), error, kept - 1, confidence);
}

std::optional<Interval> difference_interval(std::span<const double> before,
                                            std::span<const double> after, double confidence) {
  if (before.size() < 2 || after.size() < 2) return std::nullopt;
  double variance = 0;
  double doubt = 0;
  for (const std::span<const double> values : {before, after}) {
    const auto count = static_cast<double>(values.size());
    const double part = std::pow(standard_deviation(values), 2) / count;
    variance += part;
    doubt += part * part / (count - 1);
  }
  if (!std::isfinite(variance * variance)) return std::nullopt;
  return student_interval(mean(after) - mean(before), std::sqrt(variance),
                          doubt > 0 ? variance * variance / doubt : 1, confidence);
}

std::optional<Interval> series_mean_interval(std::span<const double> series, double confidence) {
  if (series.size() < 5) return std::nullopt;
  const std::size_t stretches = std::min<std::size_t>(series.size(), 10);
  std::vector<double> means;
  for (std::size_t stretch = 0; stretch < stretches; ++stretch) {
    const std::size_t begin = stretch * series.size() / stretches;
    const std::size_t end = (stretch + 1) * series.size() / stretches;
    means.push_back(mean(series.subspan(begin, end - begin)));
  }
  return mean_interval(means, confidence);
}

}  // namespace weir
