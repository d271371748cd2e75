/// Decides what is counted in each sample, so that counting does not change the time. It is pure.
///
/// What costs the timed code nothing is counted all the time. But a detour slows each allocation,
/// and a system call next to the clock reading can slow what follows: on Zen 5, one made a whole
/// sample of new and delete 30% slower. Where that matters it is done in some samples only, and
/// those are set aside from the time.
#pragma once

#include <cstdint>
#include <optional>
#include <random>

namespace weir::micro {

struct SamplePlan {
  std::uint64_t iterations = 0;
  bool heap = false;
  /// Faults and context switches.
  bool usage = false;
  std::optional<std::size_t> group;
  /// The body's allocations were detoured until now, and the processor is to forget that.
  bool forgets_detours = false;
};

/// What counting may have added to a sample.
struct CountingCost {
  double heap_ns = 0;
  double readings_ns = 0;
};

class CountingSchedule {
 public:
  CountingSchedule(bool has_heap, std::size_t groups) : has_heap_(has_heap), groups_(groups) {}

  /// For a sample of up to `iterations`, which each pause `pauses` times.
  SamplePlan next(std::uint64_t iterations, double pauses);
  /// After that sample, which took `time_ns`. Returns whether to set it aside. Only for the first
  /// does that depend on what happened in it: otherwise the time would lose the heavy samples.
  bool record(const SamplePlan& plan, CountingCost cost, double time_ns);

  /// Whether the detours slow the body, and so are part of what events count.
  [[nodiscard]] bool heap_is_costly() const { return heap_.is_costly(); }

 private:
  struct CostShare {
    /// Well within the usual precision of 1%.
    static constexpr double harmless_share = 0.003;
    double cost_ns = 0;
    double time_ns = 0;
    [[nodiscard]] bool is_costly() const { return cost_ns > harmless_share * time_ns; }
  };

  /// Costly detours come in rare bursts, since forgetting them is slow.
  bool is_in_burst(std::uint64_t iterations);
  /// Readings of events, and those at frequent pauses, come in about one sample of eight.
  bool readings_are_due();

  bool has_heap_;
  std::size_t groups_;
  CostShare heap_;
  CostShare readings_;

  std::uint64_t samples_ = 0;
  bool was_short_ = false;
  bool set_aside_ = false;
  bool was_detoured_ = false;
  bool must_forget_ = false;
  std::uint64_t next_burst_ = 0;
  int left_in_burst_ = 0;
  std::uint64_t reading_turns_ = 0;
  /// A fixed rhythm could fall into step with the body's.
  std::minstd_rand chance_;
};

}  // namespace weir::micro
