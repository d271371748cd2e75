/// Decides how many iterations each sample has, and when there are enough. It reads no clock.
#pragma once

#include <vector>

#include "micro/engine/estimate.hpp"
#include "micro/engine/goal.hpp"
#include "micro/kind/keys.hpp"

namespace weir::micro {

/// Only a loop that the compiler has removed gets this far.
inline constexpr std::uint64_t most_iterations = 1'000'000'000'000;

/// One loop of a case: open-ended, or of a total fixed beforehand.
class Sampler {
 public:
  /// Memory is bounded: at this many, neighbouring samples are joined and later ones are longer.
  static constexpr std::size_t max_samples = 4096;

  struct Fixed {
    std::uint64_t iterations;
    /// How many of them are warm-up.
    std::uint64_t warmup;
  };

  /// `expected_ns` is the wall time of an iteration, if an earlier loop has shown it.
  Sampler(const Goal& goal, std::optional<Fixed> fixed, std::optional<double> expected_ns = {});

  /// The iterations of the next sample; 0 when the loop is over.
  [[nodiscard]] std::uint64_t batch() const;
  /// False if this sample and all before it were warm-up.
  bool add(const Sample& sample);

  /// Whether the next sample is sure not to count. The first may be all that there is time for.
  [[nodiscard]] bool is_warming_up() const { return warming_up_ && all_.iterations > 0; }

  /// Those that count. The rest need at least one add().
  [[nodiscard]] std::span<const Sample> samples() const { return samples_; }
  [[nodiscard]] std::uint64_t iterations() const {
    return fixed_ ? all_.iterations : counted_.iterations;
  }
  [[nodiscard]] Seconds wall_time() const { return Seconds{all_.wall_ns * 1e-9}; }
  /// The wall time of an iteration, pauses included.
  [[nodiscard]] double pace_ns() const { return counted_.each(counted_.wall_ns); }
  /// Which goal the samples so far meet, if any.
  [[nodiscard]] std::optional<StopReason> met(const TimeEstimate& estimate) const;
  /// If a slow wander of the machine is what keeps the interval wide, more samples will not help
  /// and a fresh stretch may. This gives the length that it needs.
  [[nodiscard]] std::optional<Seconds> fresh_stretch(const TimeEstimate& estimate) const;
  /// What the stretches that were given up for that reason read.
  [[nodiscard]] std::span<const double> abandoned_ns() const { return abandoned_ns_; }
  /// By what share a fixed loop's warm-up raises its mean over the estimate.
  [[nodiscard]] double warmup_excess(const TimeEstimate& estimate) const;
  /// Why an open-ended loop is over.
  [[nodiscard]] std::optional<StopReason> ending() const { return ending_; }

 private:
  void resize_batch(double pace_ns, double most_growth);
  void review();

  Goal goal_;
  std::optional<Fixed> fixed_;
  double sample_ns_;
  std::uint64_t batch_ = 1;
  bool warming_up_;
  /// While warming up, the latest sample, in case no other comes.
  std::vector<Sample> samples_;
  /// The next sample replaces those that are kept.
  bool restarting_ = false;
  Sample all_;
  Sample counted_;
  /// Those that kept the core.
  Sample warmup_;
  std::vector<double> abandoned_ns_;
  double next_review_ns_;
  int fresh_starts_ = 0;
  std::optional<StopReason> ending_;
};

/// The wall time after which a measurement ends, whatever it has.
Seconds wall_limit(const Goal& goal);

}  // namespace weir::micro
