#include <weir/statistics.hpp>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <stdexcept>
#include <vector>

#include <boost/math/distributions/students_t.hpp>

namespace weir {
namespace {

void require(std::size_t count, std::size_t least) {
  if (count < least) throw std::domain_error("too few values for this statistic");
}

}  // namespace

double mean(std::span<const double> values) {
  require(values.size(), 1);
  return std::accumulate(values.begin(), values.end(), 0.0) / static_cast<double>(values.size());
}

double standard_deviation(std::span<const double> values) {
  require(values.size(), 2);
  const double average = mean(values);
  double squares = 0;
  for (const double value : values) squares += (value - average) * (value - average);
  return std::sqrt(squares / static_cast<double>(values.size() - 1));
}

double median(std::span<const double> sorted) {
  require(sorted.size(), 1);
  return std::midpoint(sorted[(sorted.size() - 1) / 2], sorted[sorted.size() / 2]);
}

double percentile(std::span<const double> sorted, double percent) {
  return sorted[percentile_rank(sorted.size(), percent) - 1];
}

std::uint64_t percentile_rank(std::uint64_t count, double percent) {
  require(count, 1);
  if (!(percent >= 0 && percent <= 100)) throw std::domain_error("a percentile is from 0 to 100");
  // 99.9% of 1000 comes to a hair over 999 in binary, which must not round up to 1000.
  const double position = percent / 100 * static_cast<double>(count) * (1 - 1e-15);
  return std::clamp<std::uint64_t>(static_cast<std::uint64_t>(std::ceil(position)), 1, count);
}

std::optional<Interval> mean_interval(std::span<const double> values, double confidence) {
  if (values.size() < 2) return std::nullopt;
  const auto count = static_cast<double>(values.size());
  const double factor = quantile(boost::math::students_t{count - 1}, (1 + confidence) / 2);
  const double margin = factor * standard_deviation(values) / std::sqrt(count);
  const double average = mean(values);
  return Interval{average - margin, average + margin};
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
