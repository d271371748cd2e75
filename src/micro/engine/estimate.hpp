/// From samples to the time of an iteration. Pure functions.
#pragma once

#include <optional>
#include <span>
#include <vector>

#include "micro/engine/sample.hpp"

namespace weir::micro {

/// Slow samples are put down to interrupts only while they add no more than this to the mean.
inline constexpr double interrupt_allowance = 0.03;

struct TimeEstimate {
  /// The samples that count, added up. Its time() is the figure.
  Sample kept;
  /// The mean of all samples, interrupted and preempted ones too.
  double mean_of_all_ns = 0;
  /// Half the width of the 95% interval; nothing for under three samples of a fair size.
  std::optional<double> margin_ns;
  /// What it would be if the time did not wander slowly; nothing for under 80 samples.
  std::optional<double> steady_margin_ns;
  /// From the first third of the samples to the last, as a share; 0 if it may be noise.
  double drift = 0;
  /// Too few samples had the core to themselves, so preempted ones count.
  bool crowded = false;
};

/// The figure is a mean, so a body that is slow once in a while is charged for it. Only what the
/// machine did is left out: samples that lost the core, and slow outliers within the allowance.
/// Heavier outliers are the body's own; neighbouring samples are then joined until each holds its
/// share of them. Needs at least one sample.
TimeEstimate estimate_time(std::span<const Sample> samples);

/// How far the figure may be off because the clock's cost, which was taken out, is not quite what
/// it was in calibration: the body and the readings overlap in the processor's pipeline.
inline double doubt_ns(const TimeEstimate& estimate) {
  return 0.25 * estimate.kept.each(estimate.kept.overhead_ns);
}

struct Humps {
  double low_ns;
  double high_ns;
  double high_share;
};

/// The two clusters that the samples fall into, if they clearly do.
std::optional<Humps> find_humps(std::span<const Sample> samples);

/// Sums of `count` neighbours each; the last takes the remainder too.
std::vector<Sample> join(std::span<const Sample> samples, std::size_t count);

}  // namespace weir::micro
