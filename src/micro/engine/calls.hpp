/// Plans the calls of a case whose function holds its own set-up, and must be told its iteration
/// count beforehand. Each call is sampled inside; the last one is the result. It reads no clock.
#pragma once

#include "micro/engine/sampler.hpp"

namespace weir::micro {

class CallPlanner {
 public:
  explicit CallPlanner(const Goal& goal) : goal_(goal) {}

  /// The iterations of the next call, or 0 if no more is needed. `now` is the time since the first.
  std::uint64_t next(Seconds now);

  /// Of the latest call.
  [[nodiscard]] Sampler& sampler() { return sampler_.value(); }
  /// Needs next() to have given 0.
  [[nodiscard]] StopReason ending() const { return ending_; }

  /// As Sampler::abandoned_ns().
  [[nodiscard]] std::span<const double> abandoned_ns() const { return abandoned_ns_; }

 private:
  std::uint64_t begin(std::uint64_t iterations, Seconds now);
  [[nodiscard]] Seconds wanted_time(const TimeEstimate& estimate) const;
  [[nodiscard]] bool was_one_batch() const;

  Goal goal_;
  std::optional<Sampler> sampler_;
  int calls_ = 0;
  /// Calls that met the goal only by leaving out a heavy beginning.
  int heavy_beginnings_ = 0;
  std::vector<double> abandoned_ns_;
  std::uint64_t asked_ = 0;
  /// In iterations: the latest call's, and what will do for a longer one, if that has shown it.
  std::uint64_t warmup_ = 0;
  std::optional<std::uint64_t> enough_warmup_;
  Seconds call_began_{};
  /// Of the calls that have ended.
  Seconds loop_time_{};
  StopReason ending_ = StopReason::time_limit;
};

}  // namespace weir::micro
