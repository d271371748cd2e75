/// What is behind one thread's benchmark::State: it hands out the batches, and times them.
#pragma once

#include "micro/engine/stopwatch.hpp"

namespace weir::gbench {

class Loop {
 public:
  explicit Loop(micro::Stopwatch& watch) : stopwatch(watch) {}
  virtual ~Loop() = default;

  /// Ends the batch in progress, which ran `extra` iterations more than asked, and starts the next.
  /// Returns its iterations, or 0 at the loop's end, after which it is not called again.
  virtual std::uint64_t next(std::uint64_t extra) = 0;
  /// In place of next(), once the case has been skipped.
  virtual void abandon() {}
  virtual void add_manual_time(Seconds /*time*/) {}

  /// Pauses go straight to it, since that is the path whose cost it knows.
  micro::Stopwatch& stopwatch;
};

}  // namespace weir::gbench
