/// A flow's received rate over time, in bounded memory.
#pragma once

#include <cstdint>
#include <vector>

#include <weir/clock.hpp>

namespace weir::link {

class RateSeries {
 public:
  static constexpr std::size_t max_slices = 1024;

  /// Takes readings of a byte counter at even times. When the series is full, its slices double.
  void add(Seconds time, std::uint64_t bytes) {
    if (readings_++ % stride_ != 0) return;
    points_.push_back({time, bytes});
    if (points_.size() <= max_slices) return;
    for (std::size_t index = 0; 2 * index < points_.size(); ++index)
      points_[index] = points_[2 * index];
    points_.resize(max_slices / 2 + 1);
    stride_ *= 2;
  }

  [[nodiscard]] std::vector<double> bits_per_second() const {
    std::vector<double> rates;
    for (std::size_t index = 1; index < points_.size(); ++index) {
      const Point& from = points_[index - 1];
      const Point& to = points_[index];
      rates.push_back(8 * static_cast<double>(to.bytes - from.bytes) /
                      (to.time - from.time).count());
    }
    return rates;
  }

 private:
  struct Point {
    Seconds time{};
    std::uint64_t bytes = 0;
  };

  std::vector<Point> points_;
  std::uint64_t readings_ = 0;
  std::uint64_t stride_ = 1;
};

}  // namespace weir::link
