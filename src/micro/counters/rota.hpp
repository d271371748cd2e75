/// Decides what is counted in each sample, so that counting does not change the time. It is pure.
///
/// Mostly everything is counted all the time, at no cost to the timed code. But a detour slows each
/// allocation, and a system call at each pause slows what follows it. Once either is found to
/// matter, it is done in one sample of eight, and those are set aside from the time.
#pragma once

#include <cstdint>
#include <optional>
#include <random>

namespace weir::micro {

struct Turn {
  std::uint64_t iterations = 0;
  bool heap = false;
  /// Faults and context switches.
  bool usage = false;
  std::optional<std::size_t> group;
};

/// What counting may have added to a sample.
struct Burden {
  double heap_ns = 0;
  double readings_ns = 0;
};

class Rota {
 public:
  Rota(bool has_heap, std::size_t groups) : has_heap_(has_heap), groups_(groups) {}

  /// For a sample of up to `iterations`, which each pause `pauses` times.
  Turn next(std::uint64_t iterations, double pauses);
  /// After that sample, which took `time_ns`. Returns whether to set it aside. Only for the first
  /// does that depend on what happened in it: otherwise the time would lose the heavy samples.
  bool record(const Turn& turn, Burden burden, double time_ns);

  /// Whether the detours slow the body, and so are part of what events count.
  [[nodiscard]] bool heap_is_costly() const { return heap_.is_costly(); }

 private:
  struct Account {
    double cost_ns = 0;
    double time_ns = 0;
    [[nodiscard]] bool is_costly() const { return cost_ns > 0.003 * time_ns; }
  };

  bool has_heap_;
  std::size_t groups_;
  Account heap_;
  Account readings_;
  bool is_first_ = true;
  bool set_aside_ = false;
  std::uint64_t costly_turns_ = 0;
  std::uint64_t group_turns_ = 0;
  /// A fixed rhythm could fall into step with the body's.
  std::minstd_rand chance_;
};

}  // namespace weir::micro
