// The receiving end of a throughput lane.

#include <fmt/core.h>

#include "link/engine/idler.hpp"
#include "link/engine/reader.hpp"
#include "link/engine/window_timer.hpp"

namespace weir::link {
namespace {

/// Long enough to bridge the gaps of a busy link. Where the gaps are known to be longer, spinning
/// would only burn a core.
Seconds spin_time(const Flow& flow) {
  const double gap = flow.rate ? static_cast<double>(flow.streams * flow.burst) / *flow.rate : 0;
  return Seconds{gap <= 125e-6 ? 250e-6 : 10e-6};
}

/// After the sender has finished: how long to wait for missing datagrams, and for duplicates.
constexpr Seconds straggler_time{0.25};
constexpr Seconds duplicate_time{0.005};

template <class Reader>
class Receiver final : public LaneLoop {
 public:
  Receiver(const Assignment& assignment, Reader reader)
      : job_(assignment), reader_(std::move(reader)), idler_(job_, spin_time(job_.flow())) {}

  LaneLog run(Instant start) override {
    start_ = start;
    while (true) {
      job_.check_abort();
      const std::span<const Bytes> pieces = job_.channel.receive(reader_.limit());
      const Instant now = clock_.now();
      if (!pieces.empty()) {
        take(pieces, now);
      } else if (is_drained(now)) {
        break;
      } else {
        timer_.idle(idler_.pause(now));
      }
    }
    log_.received = reader_.arrivals();
    return log_;
  }

 private:
  void take(std::span<const Bytes> pieces, Instant now) {
    const std::uint64_t before = reader_.window_bytes();
    reader_.read(pieces, now);
    job_.gauges.bytes.store(reader_.total_bytes(), std::memory_order_relaxed);
    idler_.note_arrival(now);
    if (!first_arrival_ && reader_.in_window()) {
      first_arrival_ = now;
      timer_.open(now);
      log_.at_window_start = job_.channel.counters();
      job_.gauges.in_window.store(true, std::memory_order_relaxed);
    }
    if (reader_.window_bytes() > before) {
      last_arrival_ = now;
      timer_is_closed_ = false;
    }
    timer_.busy(clock_.now());
  }

  /// Called when nothing is waiting to be read.
  bool is_drained(Instant now) {
    const std::int64_t expected = job_.orders.expected.load(std::memory_order_relaxed);
    if (expected == Orders::unknown && !job_.channel.ended()) return false;
    // Closed now, and again if more comes, so that the wait for stragglers is no part of it.
    if (first_arrival_ && !timer_is_closed_) {
      log_.activity = timer_.close(*first_arrival_ - start_, last_arrival_ - start_);
      timer_is_closed_ = true;
    }
    if (job_.channel.ended()) return true;

    sender_finished_ = std::min(sender_finished_, now);
    const Seconds quiet = clock_.seconds(now - std::max(sender_finished_, idler_.last_arrival()));
    if (!job_.datagrams) {
      if (quiet < dead_after) return false;
      throw MeasureError(fmt::format("no data has come for {}", to_string(dead_after)));
    }
    const bool all_here =
        reader_.window_bytes() / job_.flow().size >= static_cast<std::uint64_t>(expected);
    return quiet > (all_here ? duplicate_time : straggler_time + 2 * job_.plan.round_trip);
  }

  const Clock& clock_ = Clock::get();
  Assignment job_;
  Reader reader_;
  Idler idler_;
  WindowTimer timer_;
  bool timer_is_closed_ = true;
  LaneLog log_;
  Instant start_;
  std::optional<Instant> first_arrival_;
  Instant last_arrival_;
  Instant sender_finished_ = Instant::never();
};

}  // namespace

std::unique_ptr<LaneLoop> make_receiver(const Assignment& assignment) {
  if (assignment.datagrams) {
    return std::make_unique<Receiver<DatagramReader>>(
        assignment, DatagramReader{assignment.flow(), assignment.tag});
  }
  return std::make_unique<Receiver<StreamReader>>(assignment,
                                                  StreamReader{assignment.flow(), true});
}

}  // namespace weir::link
