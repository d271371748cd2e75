#include "micro/counters/count_estimate.hpp"

#include <algorithm>
#include <cmath>

#include <weir/statistics.hpp>

namespace weir::micro {
namespace {

constexpr std::size_t kept_samples = 64;
/// More than this in each sample is the body's own work, and not the way into the loop.
constexpr double most_outside_loop = 128;
/// Processors count an instruction too many at each interrupt.
constexpr double tolerance = 1e-4;

}  // namespace

void CountEstimate::add(double count, std::uint64_t iterations) {
  // At once, since an allocation between samples teaches the processor other ways through malloc.
  first_.reserve(kept_samples);
  if (first_.size() < kept_samples) first_.push_back({count, iterations});
  ++samples_;
  count_ += count;
  iterations_ += static_cast<double>(iterations);

  const auto weight = static_cast<double>(iterations + skipped_);
  const double each = count / static_cast<double>(iterations);
  const double distance = each - mean_;
  skipped_ = 0;
  weight_ += weight;
  mean_ += distance * (weight / weight_);
  squares_ += weight * distance * (each - mean_);
}

// Below 0 is the noise of taking out the readings' own cost.
std::optional<double> CountEstimate::mean() const {
  return samples_ > 0 ? std::optional{std::max(mean_, 0.0)} : std::nullopt;
}

std::optional<double> CountEstimate::spread_percent() const {
  if (samples_ < 2) return std::nullopt;
  if (squares_ <= 0 || mean_ <= 0) return 0;
  return 100 * std::sqrt(squares_ / weight_ * samples_ / (samples_ - 1)) / mean_;
}

std::optional<double> CountEstimate::exact() const {
  if (first_.empty()) return std::nullopt;
  const std::uint64_t last = first_.back().iterations;
  const std::uint64_t size = typical(last + 1) ? last + 1 : last;
  const std::optional<double> longer = typical(size);
  const std::optional<double> shorter = typical(size - 1);
  if (!longer || !shorter) return std::nullopt;

  const double each = std::round(*longer - *shorter);
  const double outside = *longer - each * static_cast<double>(size);
  const double unexplained = count_ - each * iterations_ - outside * samples_;
  const auto fits = [&](const Point& point) {
    const double expected = each * static_cast<double>(point.iterations) + outside;
    return std::abs(point.count - expected) <= std::max(tolerance * expected, 2.0);
  };
  const auto fitting = static_cast<std::size_t>(std::ranges::count_if(first_, fits));
  if (each < 1 || std::abs(outside) > most_outside_loop || fitting * 10 < first_.size() * 9 ||
      std::abs(unexplained) > tolerance * count_) {
    return std::nullopt;
  }
  return each;
}

std::optional<double> CountEstimate::typical(std::uint64_t iterations) const {
  std::vector<double> counts;
  for (const Point& point : first_) {
    if (point.iterations == iterations) counts.push_back(point.count);
  }
  if (counts.empty()) return std::nullopt;
  std::ranges::sort(counts);
  return percentile(counts, 50);
}

}  // namespace weir::micro
