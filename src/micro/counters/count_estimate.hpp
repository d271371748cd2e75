/// From the counts of some samples to the count of an iteration. It is pure, and of bounded size.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

namespace weir::micro {

class CountEstimate {
 public:
  /// The sample stands for itself and for those that were skipped just before it.
  void add(double count, std::uint64_t iterations);
  void skip(std::uint64_t iterations) { skipped_ += iterations; }

  /// For an iteration; nothing without a sample.
  [[nodiscard]] std::optional<double> mean() const;
  /// The standard deviation between samples, against the mean; nothing without two.
  [[nodiscard]] std::optional<double> spread_percent() const;

  /// A sample also holds the few instructions that lead into the loop and out of it. If every
  /// iteration counts the same, samples that differ by one iteration differ by just that count.
  /// This gives it, provided that it accounts for all the samples.
  [[nodiscard]] std::optional<double> exact() const;

 private:
  struct Point {
    double count;
    std::uint64_t iterations;
  };

  /// The median count of the kept samples that have so many iterations.
  [[nodiscard]] std::optional<double> typical(std::uint64_t iterations) const;

  std::vector<Point> first_;
  std::uint64_t skipped_ = 0;
  double samples_ = 0;
  double count_ = 0;
  double iterations_ = 0;

  double weight_ = 0;
  double mean_ = 0;
  double squares_ = 0;
};

}  // namespace weir::micro
