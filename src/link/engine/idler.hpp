/// What a thread does between polls that found nothing.
#pragma once

#include <sched.h>

#include <algorithm>

#include "link/engine/lane_loop.hpp"

namespace weir::link {

/// Spinning saves the wake-up, which costs both ends several microseconds; sleeping saves the core.
class Idler {
 public:
  /// Spins for `spin` after the last arrival, then sleeps; a thread that shares its core only
  /// sleeps.
  Idler(const Assignment& assignment, Seconds spin)
      : channel_(assignment.channel),
        longest_spin_(assignment.may_spin() ? clock_.ticks(spin) : Ticks{}),
        yield_gap_(clock_.ticks(Seconds{100e-6})) {}

  void allow_spin(bool allowed) { spin_ = allowed ? longest_spin_ : Ticks{}; }
  void note_arrival(Instant now) { last_arrival_ = last_yield_ = now; }
  [[nodiscard]] Instant last_arrival() const { return last_arrival_; }

  /// Receives. A thread that may spin tries for a microsecond or two with nothing in between, since
  /// on average half of the time between polls is added to a round trip.
  std::span<const Bytes> poll() {
    std::span<const Bytes> pieces = channel_.receive({});
    for (int tries = spin_ > Ticks{} ? 16 : 0; tries > 0 && pieces.empty(); --tries) {
      pieces = channel_.receive({});
    }
    return pieces;
  }

  /// Returns the time at which it came back, which is by `until` if the system allows.
  Instant pause(Instant now, Await what = Await::data, Instant until = Instant::never()) {
    if (now - last_arrival_ >= spin_) {
      channel_.wait(what, std::min(longest_wait, clock_.seconds(until - now)));
    } else if (now - last_yield_ > yield_gap_) {
      sched_yield();  // Another client's thread may have come to this core.
      last_yield_ = now;
    } else {
      return now;
    }
    return clock_.now();
  }

 private:
  const Clock& clock_ = Clock::get();
  DataChannel& channel_;
  Ticks longest_spin_;
  Ticks spin_ = longest_spin_;
  Ticks yield_gap_;
  Instant last_arrival_ = clock_.now();
  Instant last_yield_ = last_arrival_;
};

}  // namespace weir::link
