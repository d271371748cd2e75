/// Cuts one loop of a case into samples, and keeps them. It reads no clock.
#pragma once

#include <span>
#include <vector>

#include "micro/engine/goal.hpp"
#include "micro/engine/sample.hpp"
#include "micro/engine/watch.hpp"

namespace weir::micro {

/// Only a loop that the compiler has removed gets this far.
inline constexpr std::uint64_t most_iterations = 1'000'000'000'000;

class Sampler {
 public:
  /// Memory is bounded: at this many, neighbouring samples are joined and later ones are longer.
  static constexpr std::size_t max_samples = 4096;

  /// A loop of `total` iterations, which all count. Without one it warms up, and then goes on for
  /// as long as `goal` calls for, which must outlast it. `expected_ns` is the wall time of an
  /// iteration, if an earlier loop has shown it.
  Sampler(const Goal& goal, std::optional<std::uint64_t> total,
          std::optional<double> expected_ns = {});

  /// The iterations of the next sample; 0 when the loop is over.
  [[nodiscard]] std::uint64_t batch() const;
  /// False if this sample and all before it were warm-up.
  bool add(const Sample& sample);

  /// Whether the next sample is sure not to count. The first may be all that there is time for.
  [[nodiscard]] bool is_warming_up() const { return warming_up_ && all_.iterations > 0; }

  /// Those that count. The rest need at least one add().
  [[nodiscard]] std::span<const Sample> samples() const { return samples_; }
  [[nodiscard]] const Sample& counted() const { return counted_; }
  [[nodiscard]] std::uint64_t iterations() const {
    return total_ ? all_.iterations : counted_.iterations;
  }
  [[nodiscard]] Seconds wall_time() const { return Nanoseconds{all_.wall_ns}; }
  /// The same without the warm-up.
  [[nodiscard]] Seconds watched_time() const { return wall_time() - warmup_; }
  /// The wall time of an iteration, pauses included.
  [[nodiscard]] double pace_ns() const {
    return counted_.each(counted_.wall_ns - counted_.lost_ns);
  }
  /// Why an open-ended loop is over.
  [[nodiscard]] StopReason ending() const { return watch_.ending(samples_); }

 private:
  /// Such a sample counts even if counting has disturbed it, or that cost could be missed.
  [[nodiscard]] bool holds_rare_cost(const Sample& sample, const Sample& usual) const;
  void keep(const Sample& sample);
  void resize_batch(double pace_ns, double most_growth);
  void decide_on(const Sample& sample);

  const Goal* goal_;
  std::optional<std::uint64_t> total_;
  Watch watch_;
  double sample_ns_;
  std::uint64_t batch_ = 1;
  bool warming_up_ = !total_;
  bool is_over_ = false;
  std::vector<Sample> samples_;
  /// The one sample that is kept does not count, and stands in only until another comes.
  bool has_stand_in_ = false;
  Seconds warmup_{};
  Sample all_;
  Sample counted_;
};

}  // namespace weir::micro
