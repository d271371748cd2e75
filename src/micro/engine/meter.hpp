/// Something that is counted around the timed code only: events, faults, allocations, a profiler.
#pragma once

#include <cstdint>

#include <weir/clock.hpp>
#include <weir/run.hpp>

#include "micro/engine/sample.hpp"

namespace weir::micro {

/// One for each measurement, made and used on the measuring thread. The calls nest as
/// begin_loop begin_sample (start stop)+ end_sample ... end_loop, and there may be several loops.
class Meter {
 public:
  virtual ~Meter() = default;

  /// For a meter that is slow to switch.
  [[nodiscard]] virtual Seconds least_sample_time() const { return {}; }

  /// Around a loop of samples. Nothing is timed meanwhile, so these may be slow.
  virtual void begin_loop() {}
  virtual void end_loop() {}

  /// Left out for a sample that is known to be warm-up, which is then not counted. It may be slow.
  /// Returns how many of the iterations the sample is to have: at least one.
  virtual std::uint64_t begin_sample(std::uint64_t iterations) { return iterations; }
  /// Whether that call may have slept, which is then no wait of the body's.
  [[nodiscard]] virtual bool gave_way() const { return false; }
  /// Just outside the clock readings of each timed stretch: a sample, or its parts between pauses.
  virtual void start() {}
  virtual void stop() {}
  /// Returns whether counting has disturbed the sample's time. Only a few in a row may be.
  virtual bool end_sample(const Sample& /*sample*/) { return false; }
  /// All samples so far were warm-up, or of an earlier call.
  virtual void discard() {}

  /// Adds the figures, for one iteration.
  virtual void report(Run& /*run*/) {}
};

}  // namespace weir::micro
