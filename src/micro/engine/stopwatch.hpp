/// Times one thread's samples, without their pauses and without the clock's own cost.
#pragma once

#include <optional>

#include <weir/clock.hpp>

#include "micro/engine/meter.hpp"
#include "micro/engine/sample.hpp"

namespace weir::micro {

struct Timing {
  /// The case reports its own time, with add_manual_time().
  bool manual = false;
  /// CPU time is the whole process's, and not this thread's.
  bool process_cpu = false;
};

/// The CPU clock is a system call, so it is read only between samples. What it shows is how long
/// the thread was off its core, and CPU time is real time less that.
class Stopwatch {
 public:
  explicit Stopwatch(Meter& meter, Timing timing = {});

  void start();
  Sample stop(std::uint64_t iterations);
  /// These do nothing if it is already paused, or running, or between samples.
  void pause();
  void resume();
  void add_manual_time(Seconds time) { manual_ += time; }

 private:
  struct Usage {
    Instant at;
    /// Before `at`, if the thread lost its core on the way back from reading `cpu`.
    Instant cpu_as_of;
    Seconds cpu{};
    long preemptions = 0;
    long waits = 0;
  };

  Stopwatch(Meter& meter, Timing timing, double stretch_cost_ns);
  static double stretch_cost_ns();

  [[nodiscard]] Usage read_usage() const;
  [[nodiscard]] double off_core_ns(const Usage& from, const Usage& to) const;

  const Clock& clock_ = Clock::get();
  Meter& meter_;
  Timing timing_;
  double stretch_cost_ns_;

  bool in_sample_ = false;
  bool running_ = false;
  Instant resumed_;
  Ticks timed_;
  std::uint64_t stretches_ = 0;
  Seconds manual_{};
  Usage at_start_;

  /// Once a sample with pauses has waited, the CPU clock is read at each pause, to tell whether the
  /// body waits or the paused code.
  bool splits_waits_ = false;
  Usage at_resume_;
  double timed_off_core_ns_ = 0;
};

/// What `loop`, which runs as many iterations as it is told and does nothing in them, takes for
/// one.
double time_empty_loop(void (*loop)(std::uint64_t));

}  // namespace weir::micro
