/// Times one thread's samples, without their pauses, the clock's own cost, and the time for which
/// the machine took the core away.
#pragma once

#include <weir/clock.hpp>

#include "micro/engine/meter.hpp"
#include "micro/engine/sample.hpp"

namespace weir::micro {

struct Timing {
  /// The case reports its own time, with add_manual_time().
  bool manual = false;
  /// CPU time is the whole process's, and not this thread's.
  bool process_cpu = false;
  /// It has more threads than there are cores, so its waits for a core are its own doing.
  bool is_crowded = false;
};

/// CPU time is real time less the time that the thread was off its core. Finding that takes system
/// calls, and one between all samples left a malloc/free pair 20% slower, through the predictors.
/// So short, even samples make none, and only one that took unusually long is looked into.
class Stopwatch {
 public:
  explicit Stopwatch(Meter& meter, Timing timing = {});

  void start();
  Sample stop(std::uint64_t iterations);
  /// These do nothing if it is already paused, or running, or between samples.
  void pause();
  void resume();
  /// In the last sample. One pause too many is harmless: an iteration may end paused.
  [[nodiscard]] bool was_left_paused() const { return idle_pauses_ > stretches_ + 2; }
  void add_manual_time(Seconds time) { manual_ += time; }

 private:
  struct Usage {
    Instant at;
    /// Before `at`, if the thread lost its core on the way back from reading `cpu`.
    Instant cpu_as_of;
    Seconds cpu{};
    Seconds other_threads_cpu{};
    long preemptions = 0;
    long waits = 0;
  };

  Stopwatch(Meter& meter, Timing timing, double stretch_cost_ns);
  static double stretch_cost_ns();

  /// Fills in the CPU time, the lost time, and whether it was preempted.
  void look_into(Sample& sample, double timed_ns);
  /// How much of the time that a sample was off its core fell outside its pauses.
  [[nodiscard]] double timed_part(double off_core_ns, const Sample& sample, double timed_ns) const;
  /// How much of the time off the core since `at_start_` is shown to be the machine's.
  [[nodiscard]] double machines_part(double off_core_ns, const Usage& now) const;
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
  std::uint64_t idle_pauses_ = 0;
  Seconds manual_{};
  Instant started_;
  Instant stopped_;
  /// At this sample's start if `watches_all_`, and otherwise some samples ago.
  Usage at_start_;
  bool watches_all_ = true;
  bool has_waited_ = false;
  /// The wall time of an iteration in a recent, undisturbed sample, and the timed part of that.
  double usual_ns_ = 0;
  double usual_timed_ns_ = 0;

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
