/// Books a thread's time, from the clock readings that its loop takes anyway.
#pragma once

#include <algorithm>

#include "host/cpus.hpp"
#include "link/engine/lane_loop.hpp"

namespace weir::link {

/// Each of busy(), idle() and blocked() books the time since the previous one.
class WindowTimer {
 public:
  /// Forgets all that came before.
  void open(Instant now) {
    *this = {};
    opened_ = last_ = now;
    cpu_at_open_ = host::thread_cpu_time();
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
    const Seconds cpu = host::thread_cpu_time() - cpu_at_open_;
    return {.start = clock.seconds(start),
            .end = clock.seconds(end),
            .watched = clock.seconds(clock.now() - opened_),
            .cpu = cpu,
            .idle = clock.seconds(idle_),
            .blocked = clock.seconds(blocked_),
            .longest_stall = clock.seconds(longest_stall_)};
  }

 private:
  Ticks lap(Instant now, Instant needed_since) {
    const Ticks length = now - last_;
    longest_stall_ = std::max(longest_stall_, now - needed_since);
    last_ = now;
    return length;
  }

  Ticks longest_wait_ = Clock::get().ticks(longest_wait);
  Instant opened_;
  Instant last_;
  Seconds cpu_at_open_{};
  Ticks idle_;
  Ticks blocked_;
  Ticks longest_stall_;
};

}  // namespace weir::link
