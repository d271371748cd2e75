/// Counts integers (ticks, usually) to three significant digits, in memory that depends on the
/// largest value and not on how many there are: 8 KiB for each doubling.
///
///     weir::Histogram histogram;
///     histogram.record((clock.now() - start).count);
///     const double p99 = clock.nanoseconds({histogram.percentile(99)});
///
/// Give each thread its own, and merge them afterwards.
#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

namespace weir {

class Histogram {
 public:
  struct Bucket {
    std::int64_t value = 0;  ///< The middle of its range, kept between min() and max().
    std::uint64_t count = 0;
  };

  Histogram() = default;
  /// Values up to `expected_max` are recorded without allocating; larger ones grow the table.
  explicit Histogram(std::int64_t expected_max);

  /// A negative value counts as 0.
  void record(std::int64_t value, std::uint64_t times = 1) {
    if (times == 0) return;
    value = std::max<std::int64_t>(value, 0);
    const std::size_t index = index_of(value);
    if (index >= counts_.size()) counts_.resize(index + 1);
    counts_[index] += times;
    count_ += times;
    sum_ += static_cast<double>(value) * static_cast<double>(times);
    min_ = std::min(min_, value);
    max_ = std::max(max_, value);
  }

  void merge(const Histogram& other);

  [[nodiscard]] std::uint64_t count() const { return count_; }
  /// The buckets that hold something, in ascending order.
  [[nodiscard]] std::vector<Bucket> buckets() const;

  /// The rest throw std::domain_error when nothing has been recorded. These three are exact.
  [[nodiscard]] std::int64_t min() const;
  [[nodiscard]] std::int64_t max() const;
  [[nodiscard]] double mean() const;
  /// The least value that `percent` of all values do not exceed, within 0.05%.
  [[nodiscard]] std::int64_t percentile(double percent) const;
  /// HdrHistogram's percentile table, which its plotters read. Values are multiplied by `scale`.
  [[nodiscard]] std::string to_hgrm(double scale = 1) const;

 private:
  static constexpr int precision_bits = 10;

  static std::size_t index_of(std::int64_t value) {
    const auto bits = static_cast<std::uint64_t>(value);
    const int shift = std::max(0, 63 - std::countl_zero(bits) - precision_bits);
    return (static_cast<std::size_t>(shift) << precision_bits) + (bits >> shift);
  }
  [[nodiscard]] std::int64_t value_at(std::size_t index) const;
  void require_values() const;

  std::vector<std::uint64_t> counts_;
  std::uint64_t count_ = 0;
  double sum_ = 0;
  std::int64_t min_ = std::numeric_limits<std::int64_t>::max();
  std::int64_t max_ = 0;
};

}  // namespace weir
