/// What a comparison asks of its two sides, and what they answer. Each travels as a Run.
#pragma once

#include <array>
#include <cstdint>
#include <string>
#include <vector>

#include <weir/clock.hpp>
#include <weir/run.hpp>

namespace weir::micro {

enum class Method {
  survey,  ///< An ordinary measurement with counters, and no turns; brief, unless it has a count.
  slices,  ///< The sides take turns inside their loops.
  whole,   ///< One side's whole measurement, and then the other's.
};

/// How one side cuts up its loop.
struct Slicing {
  /// In all. The last slice takes what is left.
  std::uint64_t iterations = 0;
  /// Untimed ones after each turn of the other side, which bring its data back into the caches.
  std::uint64_t settling = 0;
  /// Of each slice.
  std::uint64_t batch = 0;
};

struct SideOrder {
  std::array<std::string, 2> names;
  Method method = Method::survey;
  /// The side that goes first.
  std::size_t leader = 0;
  std::array<Slicing, 2> slicing;
  std::uint64_t slices = 0;
  /// How many of those are warm-up.
  std::uint64_t warmup = 0;
  /// Whether the sides share one core in their loops, and whether in their set-ups too.
  bool loops_share_core = false;
  bool setups_share_core = false;
  /// Whether the slower side shortens its slices towards the other's time. Its last takes the rest.
  bool levels_time = false;
};

/// Times are for one iteration.
struct SliceTimes {
  double real_ns = 0;
  double cpu_ns = 0;
  bool preempted = false;
};

struct SideAnswer {
  /// What the engine made of it, without its samples.
  Run run;
  std::vector<SliceTimes> slices;
  /// The wall time of an iteration, pauses included.
  double pace_ns = 0;
  /// From its set-up to its teardown, and the part of that outside its loops.
  Seconds wall_time{};
  Seconds setup_time{};
  /// Whether it slept or blocked, or asks for real or manual time.
  bool waits = false;
  /// Whether other threads or processes of its own did work meanwhile.
  bool has_helpers = false;

  // From a survey: what the case itself asks for.
  bool can_be_sliced = false;
  /// As `has_helpers`, but for its set-up too.
  bool had_any_helpers = false;
  /// 0 if it leaves the count open.
  std::uint64_t fixed_iterations = 0;
  Seconds warmup{};
  Seconds sample_time{};
};

/// Those that read a run throw InputError if it is not of this form.
Run to_run(const SideOrder& order);
SideOrder to_order(const Run& run);
Run to_run(SideAnswer answer);
SideAnswer to_answer(Run run);

}  // namespace weir::micro
