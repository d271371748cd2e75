/// Counts times where another thread can read them, on their way into a Histogram. It never
/// allocates, and so is coarser: within 0.8%, in 22 KiB. The least and the greatest are exact.
#pragma once

#include <algorithm>
#include <array>
#include <bit>

#include <weir/histogram.hpp>

#include "pipeline/probes/published.hpp"

namespace weir::probes {

class TimeTable {
 public:
  void record(std::int64_t ticks, std::uint64_t times) {
    ticks = std::clamp<std::int64_t>(ticks, 0, (std::int64_t{1} << range_bits) - 1);
    if (ticks > greatest_.get()) greatest_.set(ticks);
    if (ticks + 1 < above_least_.get() || above_least_.get() == 0) above_least_.set(ticks + 1);
    counts_[index_of(ticks)].add(times);
  }

  void add_to(Histogram& histogram) const {
    if (above_least_.get() == 0) return;
    const std::int64_t least = above_least_.get() - 1;
    const std::int64_t greatest = greatest_.get();
    for (std::size_t index = index_of(least); index <= index_of(greatest); ++index) {
      std::uint64_t count = counts_[index].get();
      if (count > 0 && index == index_of(greatest)) {
        histogram.record(greatest);
        --count;
      }
      histogram.record(std::clamp(middle_of(index), least, greatest), count);
    }
  }

 private:
  static constexpr int precision_bits = 6;
  /// About a day at 3 GHz.
  static constexpr int range_bits = 48;

  static std::size_t index_of(std::int64_t ticks) {
    const auto bits = static_cast<std::uint64_t>(ticks);
    const int shift = std::max(0, 63 - std::countl_zero(bits) - precision_bits);
    return (static_cast<std::size_t>(shift) << precision_bits) + (bits >> shift);
  }

  static std::int64_t middle_of(std::size_t index) {
    const std::size_t shift = std::max<std::size_t>(index >> precision_bits, 1) - 1;
    const std::size_t start = (index - (shift << precision_bits)) << shift;
    return static_cast<std::int64_t>(start + (std::size_t{1} << shift) / 2);
  }

  /// 0 until something is recorded.
  Published<std::int64_t> above_least_;
  Published<std::int64_t> greatest_;
  std::array<Published<std::uint64_t>, (range_bits - precision_bits + 1) << precision_bits> counts_;
};

}  // namespace weir::probes
