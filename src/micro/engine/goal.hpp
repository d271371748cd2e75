/// How long a case is to be measured.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include <weir/clock.hpp>

namespace weir::micro {

struct Goal {
  /// Exactly this many, with no warm-up of the engine's own. It beats `min_time`.
  std::optional<std::uint64_t> iterations;
  /// Measure for this long. If pauses stretch it, the run ends at five times this by the wall
  /// clock.
  std::optional<Seconds> min_time;

  /// With neither of those: until the interval is within this share either way, or the time is up.
  double precision = 0.01;
  Seconds time_limit{4};

  Seconds warmup{0.001};
  /// Short enough that most samples see no interrupt, long enough to dwarf the clock's cost.
  Seconds sample_time{40e-6};
  /// The least time that is measured before the interval is believed.
  Seconds least_time{0.003};

  /// If given, each sample adds to it, so that a long case can be told from a hung one.
  std::atomic<std::uint64_t>* pulse = nullptr;
};

}  // namespace weir::micro
