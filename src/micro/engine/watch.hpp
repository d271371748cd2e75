/// How long one unbroken loop of a case must be, whether it is open-ended or told its count
/// beforehand. It reads no clock.
#pragma once

#include <span>

#include "micro/engine/goal.hpp"
#include "micro/engine/sample.hpp"
#include "micro/kind/keys.hpp"

namespace weir::micro {

/// A loop that is not longer than the last by this much would tell nothing new.
inline constexpr double least_growth = 1.3;

class Watch {
 public:
  /// `goal` must outlast it.
  explicit Watch(const Goal& goal);

  /// How much of the length a loop with this total has; 1 or more if all.
  [[nodiscard]] double progress(const Sample& total) const;
  /// For a loop that has the length: whether what it shows calls for a longer one. Before that
  /// could start, the case would have spent `in_loops`, and `in_all` with its set-ups.
  bool lengthen(std::span<const Sample> samples, Seconds in_loops, Seconds in_all);
  /// Why a loop with these samples was the last.
  [[nodiscard]] StopReason ending(std::span<const Sample> samples) const;

 private:
  bool lengthen_by(double growth, const Sample& total, Seconds wall);
  [[nodiscard]] std::optional<double> shortfall(std::span<const Sample> samples) const;

  const Goal* goal_;
  /// The length is whichever comes first: so much timed, or so much by the wall clock.
  Seconds timed_;
  Seconds wall_;
  bool has_followed_a_swing_ = false;
};

/// If pauses stretch a loop that is to have `timed`, it ends after this long by the wall clock.
Seconds wall_limit(Seconds timed);

}  // namespace weir::micro
