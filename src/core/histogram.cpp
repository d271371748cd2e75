#include <weir/histogram.hpp>

#include <cmath>
#include <stdexcept>

#include <fmt/format.h>

#include <weir/statistics.hpp>

namespace weir {

Histogram::Histogram(std::int64_t expected_max)
    : counts_(index_of(std::max<std::int64_t>(expected_max, 0)) + 1) {}

void Histogram::merge(const Histogram& other) {
  counts_.resize(std::max(counts_.size(), other.counts_.size()));
  const std::size_t end = other.count_ > 0 ? index_of(other.max_) + 1 : 0;
  for (std::size_t index = index_of(other.min_); index < end; ++index) {
    counts_[index] += other.counts_[index];
  }
  count_ += other.count_;
  sum_ += other.sum_;
  min_ = std::min(min_, other.min_);
  max_ = std::max(max_, other.max_);
}

std::vector<Histogram::Bucket> Histogram::buckets() const {
  std::vector<Bucket> filled;
  for (std::size_t index = 0; index < counts_.size(); ++index) {
    if (counts_[index] > 0) filled.push_back({value_at(index), counts_[index]});
  }
  return filled;
}

std::int64_t Histogram::min() const {
  require_values();
  return min_;
}

std::int64_t Histogram::max() const {
  require_values();
  return max_;
}

double Histogram::mean() const {
  require_values();
  return sum_ / static_cast<double>(count_);
}

std::int64_t Histogram::percentile(double percent) const {
  const std::uint64_t rank = percentile_rank(count_, percent);
  if (rank == 1) return min_;
  if (rank == count_) return max_;
  std::size_t index = 0;
  for (std::uint64_t seen = counts_[0]; seen < rank; seen += counts_[index]) ++index;
  return value_at(index);
}

std::string Histogram::to_hgrm(double scale) const {
  const std::vector<Bucket> filled = buckets();
  const double average = mean();
  const auto total = static_cast<double>(count_);
  std::string text = fmt::format("{:>12} {:>14} {:>10} {:>14}\n\n", "Value", "Percentile",
                                 "TotalCount", "1/(1-Percentile)");

  // Five rows for each halving of the distance to 100%, as HdrHistogram prints them.
  auto bucket = filled.begin();
  std::uint64_t seen = bucket->count;
  for (int row = 0;; ++row) {
    const double share = 1 - std::ldexp(1 - (row % 5) / 10.0, -(row / 5));
    while (seen < percentile_rank(count_, 100 * share)) seen += (++bucket)->count;
    if (seen == count_) break;
    text += fmt::format("{:12.3f} {:14.12f} {:10} {:14.2f}\n",
                        static_cast<double>(row == 0 ? min_ : bucket->value) * scale, share, seen,
                        1 / (1 - share));
  }
  const double largest = static_cast<double>(max_) * scale;
  text += fmt::format("{:12.3f} {:14.12f} {:10}\n", largest, 1.0, count_);

  double squares = 0;
  for (const auto& [value, count] : filled) {
    squares += std::pow(static_cast<double>(value) - average, 2) * static_cast<double>(count);
  }
  text += fmt::format("#[Mean    = {:12.3f}, StdDeviation   = {:12.3f}]\n", average * scale,
                      std::sqrt(squares / total) * scale);
  text += fmt::format("#[Max     = {:12.3f}, Total count    = {:12}]\n", largest, count_);
  text +=
      fmt::format("#[Buckets = {:12}, SubBuckets     = {:12}]\n",
                  std::max<std::size_t>(index_of(max_) >> precision_bits, 1), 2 << precision_bits);
  return text;
}

std::int64_t Histogram::value_at(std::size_t index) const {
  const std::size_t shift = std::max<std::size_t>(index >> precision_bits, 1) - 1;
  const std::size_t lowest = (index - (shift << precision_bits)) << shift;
  const std::size_t half_width = (std::size_t{1} << shift) / 2;
  return std::clamp(static_cast<std::int64_t>(lowest + half_width), min_, max_);
}

void Histogram::require_values() const {
  if (count_ == 0) throw std::domain_error("the histogram is empty");
}

}  // namespace weir
