/// Something that is counted around the timed code only: events, faults, allocations, a profiler.
#pragma once

#include <cstdint>

#include <weir/run.hpp>

namespace weir::micro {

/// One for each measurement, made and used on the measuring thread. The calls nest as
/// begin_loop (start stop)+ end_sample ... end_loop, and there may be several loops.
class Meter {
 public:
  virtual ~Meter() = default;

  /// Around a loop of samples. Nothing is timed meanwhile, so these may be slow.
  virtual void begin_loop() {}
  virtual void end_loop() {}

  /// Just outside the clock readings of each timed stretch: a sample, or its parts between pauses.
  virtual void start() {}
  virtual void stop() {}
  virtual void end_sample(std::uint64_t /*iterations*/) {}
  /// All samples so far were warm-up, or of an earlier call.
  virtual void discard() {}

  /// Adds the figures, for one iteration.
  virtual void report(Run& /*run*/) {}
};

}  // namespace weir::micro
