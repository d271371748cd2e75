/// How long a case is to be measured.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>

#include <weir/clock.hpp>

#include "core/stopping_rule.hpp"

namespace weir::micro {

struct Goal {
  /// Exactly this many, with no warm-up of the engine's own. It beats all else.
  std::optional<std::uint64_t> iterations;
  /// Whether this is a fresh process, in which only the time matters.
  bool is_visit = false;
  /// There: so many after a warm-up, which the first process has shown to be enough.
  std::optional<std::uint64_t> visit_iterations;
  /// Measure for this long, in place of the watch.
  std::optional<Seconds> min_time;

  /// One unbroken loop lasts this long at least.
  Seconds watch = watch_time;
  /// Then it goes on until the interval is within this share either way, or the time is up.
  std::optional<double> precision;
  std::optional<Seconds> time_limit;
  /// Fresh processes will narrow the interval, so the loop need not.
  bool has_visits = false;
  /// Nor need it in a quick look.
  bool is_quick = false;

  /// Of a visit's loop: long enough that one interrupt is lost in it.
  Seconds least_visit{0.015};

  Seconds warmup{0.001};
  /// Short enough that most samples see no interrupt, long enough to dwarf the clock's cost.
  Seconds sample_time{40e-6};

  /// For the ranks of an MPI job, which must all choose the same counts: every decision rests on
  /// the case's manual time, which they share, and on no clock of their own.
  bool in_step = false;
  /// If given, it is called after each sample, on any of the case's threads.
  std::function<void()> on_sample;

  [[nodiscard]] double wanted_precision() const { return precision.value_or(0.01); }
  /// A machine's speed changes by about this share from one minute to the next, which no run can
  /// see. Whoever asks for a precision wants to know the machine as it is now.
  [[nodiscard]] double mood() const { return precision ? 0 : 0.04; }
  /// What a case that has shown a rare cost may take.
  [[nodiscard]] Seconds most_time() const { return time_limit.value_or(Seconds{4}); }
  /// What a noisy case may take: unless more is asked for, less than under Google Benchmark.
  [[nodiscard]] Seconds usual_time() const {
    return precision || time_limit ? most_time() : Seconds{0.45};
  }
  /// The same, for one that would otherwise have no fresh processes at all.
  [[nodiscard]] Seconds stretched_time() const {
    return precision || time_limit ? most_time() : Seconds{0.75};
  }
};

}  // namespace weir::micro
