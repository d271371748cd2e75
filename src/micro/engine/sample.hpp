/// One timed batch of iterations.
#pragma once

#include <cstdint>

namespace weir::micro {

/// Times are for the whole batch.
struct Sample {
  std::uint64_t iterations = 0;
  /// What is being measured: without pauses, the clock's own cost and `lost_ns`; or the case's
  /// manual time. Noise can make it negative when the body is shorter than a clock reading.
  double real_ns = 0;
  double cpu_ns = 0;
  /// From start to stop, with everything in it.
  double wall_ns = 0;
  /// The clock's cost that was taken out of `real_ns`.
  double overhead_ns = 0;
  /// What is shown to be the machine's: the core was taken away, and not by the case's own doing.
  double lost_ns = 0;
  /// Another thread took the core.
  bool preempted = false;
  /// Counting made it slower, so as a rule its time is not used.
  bool disturbed = false;

  Sample& operator+=(const Sample& other) {
    iterations += other.iterations;
    real_ns += other.real_ns;
    cpu_ns += other.cpu_ns;
    wall_ns += other.wall_ns;
    overhead_ns += other.overhead_ns;
    lost_ns += other.lost_ns;
    preempted = preempted || other.preempted;
    return *this;
  }

  [[nodiscard]] double each(double total) const { return total / static_cast<double>(iterations); }
  [[nodiscard]] double time() const { return each(real_ns); }
};

}  // namespace weir::micro
