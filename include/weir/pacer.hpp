/// Holds a sender to a rate.
///
///     const weir::Clock& clock = weir::Clock::get();
///     weir::Pacer pacer({.rate = {50'000}}, clock.now());
///     weir::Waiter waiter;
///     while (running) {
///       const weir::Instant now = waiter.wait_until(pacer.next_departure());
///       pacer.record_sent(send(pacer.due(now)), now);
///     }
#pragma once

#include <cstdint>

#include <weir/clock.hpp>
#include <weir/units.hpp>

namespace weir {

struct Pace {
  MessageRate rate;
  /// Messages leave in groups of this many. The rate stays the same.
  std::uint64_t burst = 1;
  /// Makes up a delay of under 5 ms by shortening the next gaps by 6%, so that an interrupt
  /// spoils one gap and not several. It suits a sender that has a core to itself.
  bool smooth = false;
  /// A late sender may go so many times as fast. It must be above 1.
  double catch_up = 4;
};

/// A token bucket that decides when each message may leave. It never reads the clock.
///
/// Departure times derive from the start time, never from the previous send, so oversleeping does
/// not add up to drift. A late sender catches up in bursts of at most catch_up_burst(), at no more
/// than Pace::catch_up times the rate. Each sending thread needs a pacer of its own.
class Pacer {
 public:
  /// The first message is due at `start`. Throws InputError unless rate and burst are positive.
  Pacer(Pace pace, Instant start, double ticks_per_second = Clock::get().ticks_per_second());

  /// How many messages may leave at `now`.
  [[nodiscard]] std::uint64_t due(Instant now) const;
  /// The first instant at which due() is not 0.
  [[nodiscard]] Instant next_departure() const { return next_departure_; }
  /// `now` is the instant that was given to due(). Smoothing does better if it is told when the
  /// send `finished`: an interrupt may have fallen into it.
  void record_sent(std::uint64_t count, Instant now, Instant finished);
  void record_sent(std::uint64_t count, Instant now) { record_sent(count, now, now); }
  /// Call it 20 ms before the last message, so that the run ends on schedule.
  void stop_smoothing() { smooth_limit_ = {}; }

  /// When message number `index`, from 0, is meant to leave.
  [[nodiscard]] Instant scheduled(std::uint64_t index) const;
  /// When `count` messages have used up their share of time.
  [[nodiscard]] Instant end_of(std::uint64_t count) const;
  [[nodiscard]] std::uint64_t sent() const { return sent_; }
  /// The largest of the burst, 16 messages, and 100 µs of traffic.
  [[nodiscard]] std::uint64_t catch_up_burst() const { return catch_up_burst_; }

 private:
  Instant start_;
  double gap_;
  double catch_up_;
  std::uint64_t burst_;
  std::uint64_t catch_up_burst_;
  Ticks smooth_limit_;
  /// The least that a send has taken lately.
  double usual_send_ = 0;
  std::uint64_t sent_ = 0;
  Instant next_departure_;
};

/// Waits for an instant: sleeps while it is far, and spins for the last stretch. The stretch
/// follows how late this thread's sleeps have been ending. Make it on the thread that waits; it
/// takes away that thread's timer slack.
class Waiter {
 public:
  /// A thread that shares its core should not spin.
  explicit Waiter(bool may_spin = true);

  /// Returns the time at which the wait ended, which is not before `target`.
  Instant wait_until(Instant target);

 private:
  const Clock& clock_;
  Ticks last_stretch_;
};

}  // namespace weir
