// The sending end of a throughput lane.

#include <utility>

#include <fmt/core.h>

#include "link/engine/lane_loop.hpp"
#include "link/engine/phase.hpp"
#include "link/engine/window_timer.hpp"
#include "link/engine/writer.hpp"

namespace weir::link {
namespace {

/// On a slow link the window ends inside a message rather than run on for seconds.
constexpr Seconds message_patience{0.2};

class Sender final : public LaneLoop {
 public:
  explicit Sender(const Assignment& assignment)
      : job_(assignment),
        writer_(job_.datagrams
                    ? make_datagram_writer(job_.channel, job_.flow(), job_.tag, job_.place)
                    : make_stream_writer(job_.channel, job_.flow(),
                                         Phase::warmup_limit(job_.flow()), job_.place)),
        waiter_(job_.may_spin()) {}

  LaneLog run(Instant start) override {
    LaneLog log;
    Phase warmup = Phase::warmup(job_.lane, start, job_.may_spin());
    timer_.open(waiter_.wait_until(start));
    send(warmup, Ticks{Instant::never().count});
    const std::uint64_t delivered_in_warmup = settle();
    log.sent = {.warmup_messages = warmup.sent(), .stopped = true};
    if (!job_.told_to_stop()) {
      writer_->begin_window();
      job_.gauges.in_window.store(job_.one_sided, std::memory_order_relaxed);
      log.at_window_start = job_.channel.counters();
      Phase window = Phase::window(job_.lane, warmup, clock_.now(), job_.may_spin());
      // Early, as reading the CPU clock must not delay the first message.
      timer_.open(rest_until(window.start() - clock_.ticks(Seconds{5e-6})));
      log.sent.stopped = !send(window, clock_.ticks(message_patience));
      if (const std::uint64_t delivered = settle() - delivered_in_warmup; job_.one_sided) {
        log.received = {.messages = delivered,
                        .bytes = delivered * job_.flow().size,
                        .next_sequence = delivered,
                        .warmup_messages = delivered_in_warmup};
      }
      const Instant end = window.end(clock_.now());
      rest_until(end);
      if (writer_->bytes() > 0) log.activity = timer_.close(window.start() - start, end - start);
      log.at_window_end = job_.channel.counters();
      log.sent.messages = window.sent();
      log.sent.bytes = writer_->bytes();
    }
    job_.channel.finish_sending();
    return log;
  }

 private:
  /// False if it was told to stop before the phase's own end. Once its time is up, an unfinished
  /// message gets `patience` more.
  bool send(Phase& phase, Ticks patience) {
    Instant now = clock_.now();
    while (!phase.all_sent() && !phase.out_of_time(writer_->at_boundary() ? now : now - patience)) {
      job_.check_abort();
      if (job_.told_to_stop()) return false;
      const std::uint64_t due = phase.due(now);
      if (due == 0) {
        now = rest_until(phase.next_departure());
        continue;
      }
      const MessageWriter::Outcome outcome = writer_->send(due, now);
      const Instant began = std::exchange(now, clock_.now());
      phase.record_sent(outcome.messages, began, now);
      if (job_.one_sided) show_progress(job_.channel.completions());
      timer_.busy(now);
      if (outcome.blocked) now = wait_for_room(now);
    }
    return true;
  }

  /// On a reliable channel a phase lasts until the other end has acknowledged all of it. Returns
  /// how many messages it has acknowledged since the start.
  std::uint64_t settle() {
    DataChannel::Completions seen = job_.channel.completions();
    for (Instant progress = clock_.now(); seen.pending > 0;) {
      job_.check_abort();
      job_.channel.wait(Await::completion, longest_wait);
      const std::uint64_t before = std::exchange(seen, job_.channel.completions()).pending;
      const Instant now = clock_.now();
      timer_.blocked(now);
      if (seen.pending < before) progress = now;
      check_alive(now - progress);
    }
    return seen.acknowledged;
  }

  void show_progress(const DataChannel::Completions& seen) {
    job_.gauges.bytes.store(seen.acknowledged * job_.flow().size, std::memory_order_relaxed);
  }

  void check_alive(Ticks without_progress) const {
    if (without_progress > clock_.ticks(dead_after)) {
      throw MeasureError(fmt::format("the link has taken no data for {}", to_string(dead_after)));
    }
  }

  Instant rest_until(Instant due) {
    Instant now;
    do {
      job_.check_abort();
      now = waiter_.wait_until(std::min(due, clock_.now() + longest_wait_));
      timer_.idle(now, due);
    } while (now < due && !job_.told_to_stop());
    return now;
  }

  Instant wait_for_room(Instant now) {
    if (writer_->bytes() != bytes_when_blocked_ || blocked_since_ == Instant::never()) {
      bytes_when_blocked_ = writer_->bytes();
      blocked_since_ = now;
    }
    check_alive(now - blocked_since_);
    job_.channel.wait(Await::room, longest_wait);
    timer_.blocked(now = clock_.now());
    return now;
  }

  const Clock& clock_ = Clock::get();
  const Ticks longest_wait_ = clock_.ticks(longest_wait);
  Assignment job_;
  std::unique_ptr<MessageWriter> writer_;
  Waiter waiter_;
  WindowTimer timer_;
  std::uint64_t bytes_when_blocked_ = 0;
  Instant blocked_since_ = Instant::never();
};

}  // namespace

std::unique_ptr<LaneLoop> make_sender(const Assignment& assignment) {
  return std::make_unique<Sender>(assignment);
}

}  // namespace weir::link
