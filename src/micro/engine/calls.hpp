/// Plans the calls of a case whose function holds its own set-up, and must be told its iteration
/// count beforehand. The last call is the result, and the others are its warm-up. It reads no
/// clock.
#pragma once

#include "micro/engine/sampler.hpp"

namespace weir::micro {

class CallPlanner {
 public:
  /// `goal` must outlast it.
  explicit CallPlanner(const Goal& goal) : goal_(&goal), watch_(goal) {}

  /// The iterations of the next call, or 0 if no more is needed. `now` is the time since the first.
  std::uint64_t next(Seconds now);

  /// Of the latest call.
  [[nodiscard]] Sampler& sampler() { return sampler_.value(); }

  // These need next() to have given 0.
  [[nodiscard]] StopReason ending() const;
  /// What the latest call took outside its loop, and all of the first call.
  [[nodiscard]] Seconds setup_time() const { return setup_; }
  [[nodiscard]] Seconds first_call_time() const { return first_call_; }
  /// Of all calls.
  [[nodiscard]] Seconds loop_time() const { return loops_; }

 private:
  std::uint64_t begin(double iterations, Seconds now);
  /// For a call that is to have the length, after one that had `progress` of it.
  [[nodiscard]] double longer_count(double progress) const;

  const Goal* goal_;
  Watch watch_;
  std::optional<Sampler> sampler_;
  int calls_ = 0;
  Seconds call_began_{};
  Seconds setup_{};
  Seconds first_call_{};
  Seconds loops_{};
};

/// A set-up this long is run as seldom as the watch allows.
inline constexpr Seconds costly_setup{0.25};

}  // namespace weir::micro
