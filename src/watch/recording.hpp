/// What was seen of a program's threads, as plain data.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "watch/wait_calls.hpp"

namespace weir::watch {

/// Nanoseconds, or a time by CLOCK_MONOTONIC.
using Nanos = std::int64_t;
inline constexpr Nanos microsecond = 1'000;
inline constexpr Nanos millisecond = 1'000'000;

/// A place among the threads of one window.
using ThreadIndex = std::uint32_t;
inline constexpr ThreadIndex no_thread = ~ThreadIndex{0};

/// From the least to the most.
enum class Sight {
  proc,      ///< Each thread's state now and then, with its stack if it waits.
  switches,  ///< Also every context switch, and samples of running threads' stacks.
  wakeups,   ///< Also who ends each wait, and the stack of each.
};

enum class Waker : std::uint8_t { unknown, thread, interrupt, soft_interrupt, outside };

/// Where a thread waited.
struct WaitSite {
  /// The first argument of the system call: which futex, or which descriptor.
  std::uint64_t object = 0;
  StackId stack = no_stack;
  WaitCall call = WaitCall::unknown;
  bool is_uninterruptible = false;
  /// A futex with a time limit.
  bool may_time_out = false;
  /// It is on a terminal, or on a stream that the program was given.
  bool is_for_outside = false;

  [[nodiscard]] bool is_known() const { return stack != no_stack || call != WaitCall::unknown; }
};

/// A time off the cores.
struct Pause {
  Nanos start = 0;
  Nanos end = 0;
  /// From then on it only waited for a core. It can be just before the start.
  Nanos woken = 0;
  WaitSite site;
  /// For a soft interrupt, the thread that it ran on, if that is the program's, and where that was.
  ThreadIndex waker_thread = no_thread;
  StackId waker_stack = no_stack;
  Waker waker = Waker::unknown;
  /// It was ready to run throughout.
  bool is_preemption = false;
  /// The window ended first.
  bool is_cut_off = false;
  /// The chance that its waker is wrong, where that was inferred.
  float doubt = 0;
};

struct StackSample {
  Nanos time = 0;
  StackId stack = no_stack;
  /// How many of the recording's sample periods it stands for.
  std::uint16_t periods = 1;
};

/// A thread within one window. It runs whenever it does not pause.
struct ThreadRecord {
  /// The same in every window, and never used again, as the kernel's numbers are.
  std::uint64_t serial = 0;
  int id = 0;
  int process = 0;
  std::string name;
  std::string program;
  /// It has called exec, and so is no copy of its parent.
  bool is_new_program = false;
  /// If it was born in this window.
  ThreadIndex creator = no_thread;
  Nanos start = 0;
  Nanos end = 0;
  bool has_exited = false;
  std::vector<Pause> pauses;
  std::vector<StackSample> samples;
};

/// A stretch of the run with all its events. Only a long run has more than one.
struct Window {
  /// How many times its own length it stands for.
  [[nodiscard]] double weight() const {
    return end > start
               ? static_cast<double>(stands_until - start) / static_cast<double>(end - start)
               : 1;
  }

  Nanos start = 0;
  Nanos end = 0;
  /// It stands for the time until then, whose own windows were dropped to bound the memory.
  Nanos stands_until = 0;
  /// That the threads may run on.
  int cores = 1;
  std::vector<ThreadRecord> threads;
};

struct Recording {
  Sight sight = Sight::proc;
  /// Why there is not more.
  std::string hindrance;
  /// Of CPU time, between a thread's samples.
  Nanos sample_period = millisecond;
  bool samples_kernel = false;
  /// Without it, code is named by its file alone.
  bool has_libdw = true;
  /// The process that was started or attached to.
  int root = 0;
  std::vector<Window> windows;
  CallTree tree;

  /// These are of the whole run.
  Nanos cpu = 0;
  std::uint64_t threads = 0;
  std::uint64_t processes = 0;
  std::uint64_t switches = 0;
  std::uint64_t samples = 0;
  std::uint64_t lost_events = 0;
};

}  // namespace weir::watch
