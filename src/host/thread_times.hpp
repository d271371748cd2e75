/// What the scheduler has counted for a thread of this process.
#pragma once

#include <sys/types.h>

#include <cstdint>
#include <ctime>
#include <optional>

#include <weir/clock.hpp>

namespace weir::host {

struct ThreadId {
  pid_t number = 0;
  clockid_t cpu_clock = 0;
};

struct ThreadTimes {
  Seconds cpu{};
  /// Ready to run, and waiting for a core. Absent without /proc, or the kernel's scheduler counts.
  std::optional<Seconds> run_queue;
  /// How often it has been given a core; 0 if `run_queue` is absent.
  std::uint64_t time_slices = 0;
};

ThreadId this_thread_id();

/// It costs about a microsecond, and keeps a descriptor open until the thread ends.
ThreadTimes this_thread_times();

/// These give nothing if the thread has ended.
std::optional<Seconds> cpu_time_of(ThreadId thread);
std::optional<ThreadTimes> times_of(ThreadId thread);

}  // namespace weir::host
