/// Books a thread's time, from the clock readings that its loop takes anyway.
#pragma once

#include <algorithm>

#include "host/thread_times.hpp"
#include "link/engine/lane_loop.hpp"

namespace weir::link {

/// Each of busy(), idle() and blocked() books the time since the previous one.
class WindowTimer {
 public:
  /// Forgets all that came before. The window opens at the time returned, which is after the
  /// thread's own counters have been read.
  Instant open() {
    *this = {};
    return opened_ = last_ = Clock::get().now();
  }

  void busy(Instant now) { lap(now, last_); }
  /// These follow a wait on the channel, which is no stall as long as it may last.
  void blocked(Instant now) { blocked_ += lap(now, last_ + longest_wait_); }
  void idle(Instant now) { idle_ += lap(now, last_ + longest_wait_); }
  /// Until `due` the thread had nothing to do, so being off its core was no stall.
  void idle(Instant now, Instant due) { idle_ += lap(now, std::max(due, last_)); }

  /// The window ran from `start` to `end`, counted from the start of the run.
  [[nodiscard]] WindowTimes close(Ticks start, Ticks end) const {
    const Clock& clock = Clock::get();
    const host::ThreadTimes times = host::this_thread_times();
    const Seconds cpu = times.cpu - at_open_.cpu;
    const Seconds watched = clock.seconds(clock.now() - opened_);
    const Seconds queued =
        times.run_queue && at_open_.run_queue ? *times.run_queue - *at_open_.run_queue : Seconds{};
    // A thread that is woken at once, and then waits for its core, seems to wait for the channel.
    // If it neither slept nor spun, it always had work.
    const bool had_work = cpu + queued >= nearly_all * watched &&
                          watched - clock.seconds(idle_ + blocked_) >= nearly_all * cpu;
    return {.start = clock.seconds(start),
            .end = clock.seconds(end),
            .watched = watched,
            .cpu = cpu,
            .idle = std::max(clock.seconds(idle_) - (had_work ? queued : Seconds{}), Seconds{}),
            .blocked = clock.seconds(blocked_),
            .longest_stall = clock.seconds(longest_stall_),
            .queued = queued};
  }

 private:
  /// The kernel books a wait for a core only when it ends, and a wake-up takes CPU time too.
  static constexpr double nearly_all = 0.85;

  Ticks lap(Instant now, Instant needed_since) {
    const Ticks length = now - last_;
    longest_stall_ = std::max(longest_stall_, now - needed_since);
    last_ = now;
    return length;
  }

  Ticks longest_wait_ = Clock::get().ticks(longest_wait);
  Instant opened_;
  Instant last_;
  host::ThreadTimes at_open_ = host::this_thread_times();
  Ticks idle_;
  Ticks blocked_;
  Ticks longest_stall_;
};

}  // namespace weir::link
