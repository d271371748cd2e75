/// Divides a thread's CPU time, and its wait for a core, between a worker's work and its waits.
///
/// The kernel's counts are too dear to read for each item, so they cover stretches. A stretch ends
/// with each long wait, which leaves little room for doubt: within one, work has the first claim.
#pragma once

#include <algorithm>
#include <cstdint>

#include <weir/clock.hpp>

namespace weir::probes {

struct CpuStretch {
  Seconds length{};
  /// Parts of `length`; `working` leaves out `device`.
  Seconds working{};
  Seconds device{};
  /// The whole thread's.
  Seconds cpu{};
  Seconds run_queue{};
  std::uint64_t time_slices = 0;
};

struct CpuUse {
  /// Parts of the working time; `cpu` leaves out `spinning`.
  Seconds cpu{};
  Seconds spinning{};
  Seconds run_queue{};
  Seconds cpu_while_waiting{};
  /// Working time for which those are known, and for which they are not: the worker changed
  /// threads.
  Seconds covered{};
  Seconds uncovered{};
  bool has_run_queue = true;

  CpuUse& operator+=(const CpuUse& other) {
    for (const auto time : {&CpuUse::cpu, &CpuUse::spinning, &CpuUse::run_queue,
                            &CpuUse::cpu_while_waiting, &CpuUse::covered, &CpuUse::uncovered}) {
      this->*time += other.*time;
    }
    has_run_queue = has_run_queue && other.has_run_queue;
    return *this;
  }
};

/// On a thread that is `shared` with other stages, what is not this one's work may be theirs.
inline CpuUse split_cpu(const CpuStretch& stretch, bool shared) {
  CpuUse use{.cpu = std::min(stretch.cpu, stretch.working),
             .covered = stretch.working + stretch.device};
  if (shared && stretch.length > Seconds{}) {
    const Seconds in_proportion = stretch.cpu * (stretch.working / stretch.length);
    use.cpu = std::min(use.cpu, std::max(stretch.working - stretch.run_queue, in_proportion));
  }
  use.spinning = std::min(stretch.cpu - use.cpu, stretch.device);
  // A device goes on working while the thread waits for a core, so that wait costs nothing.
  use.run_queue = std::min(stretch.run_queue, stretch.working - use.cpu);
  if (!shared) use.cpu_while_waiting = stretch.cpu - use.cpu - use.spinning;
  return use;
}

/// Whether the `wait` that ends a stretch was none: the thread neither slept nor spun in it, but
/// lost its core, as it often does to the very thread that its push has woken.
inline bool only_lost_its_core(const CpuStretch& stretch, Seconds wait, bool shared) {
  // It was switched out once or twice, and waited for a core for all but a little of the time.
  constexpr double least_share_queued = 0.8;
  constexpr std::chrono::microseconds most_unexplained{100};
  const Seconds queued =
      shared ? Seconds{} : stretch.run_queue - split_cpu(stretch, shared).run_queue;
  return stretch.time_slices <= 2 && queued >= wait * least_share_queued &&
         wait - queued < most_unexplained;
}

}  // namespace weir::probes
