// The sending end of a throughput lane.

#include <thread>
#include <utility>

#include <fmt/format.h>

#include "link/engine/lane_loop.hpp"
#include "link/engine/phase.hpp"
#include "link/engine/window_timer.hpp"
#include "link/engine/writer.hpp"

namespace weir::link {
namespace {

/// On a slow link the window ends inside a message rather than run on for seconds.
constexpr Seconds message_patience{0.2};
/// A receiver whose clock sets the window may have started late, by a lost Start. The link is kept
/// full until it has had enough, for this long at most.
constexpr Seconds overtime{2};
/// A reliable device gives up on its own long before this.
constexpr Seconds dead_after{10};
/// Below this gap a sleep costs more than it saves. Above it, TCP spaces packets its own way, so
/// exact departures would buy nothing.
constexpr Seconds longest_spun_stream_gap{100e-6};

bool pacing_needs_spin(const Assignment& job) {
  const Flow& flow = job.flow();
  const Seconds gap{flow.rate ? static_cast<double>(flow.streams) / *flow.rate : 0};
  return job.may_spin() && (job.datagrams || gap < longest_spun_stream_gap);
}

std::unique_ptr<MessageWriter> make_writer(const Assignment& job) {
  const Flow& flow = job.flow();
  if (job.datagrams) return make_datagram_writer(job.channel, flow, job.tag, job.place);
  const auto blocks = flow.by_clock ? std::nullopt : std::optional{Phase::warmup_limit(flow)};
  return make_stream_writer(job.channel, flow, blocks, job.place);
}

class Sender final : public LaneLoop {
 public:
  explicit Sender(const Assignment& assignment)
      : job_(assignment), writer_(make_writer(job_)), waiter_(spins_) {}

  void run(Instant start) override {
    start_ = start;
    const bool by_clock = job_.flow().by_clock;
    Phase warmup = Phase::warmup(job_.lane, start, spins_);
    log_.sent.stopped = true;
    waiter_.wait_until(start);
    send(warmup, by_clock ? Ticks{} : Ticks{Instant::never().count});
    delivered_in_warmup_ = settle();
    log_.sent = {.warmup_messages = warmup.sent(), .stopped = true};
    if (!job_.told_to_stop()) {
      writer_->begin_window();
      log_.at_window_start = job_.channel.counters();
      // Early, as reading the thread's counters must not delay the first message.
      rest_until(warmup.end(clock_.now()) - clock_.ticks(Seconds{5e-6}));
      Phase& window = window_.emplace(Phase::window(job_.lane, warmup, timer_.open(), spins_));
      log_.sent.stopped = !send(window, by_clock ? Ticks{} : clock_.ticks(message_patience));
      settle();
      const Instant end = window.end(clock_.now());
      rest_until(end);
      close_window(end);
      if (by_clock && !job_.flow().count && !job_.flow().rate) send_overtime();
    }
    job_.channel.finish_sending();
  }

  LaneLog take_log() override {
    close_window(clock_.now());
    return log_;
  }

 private:
  void close_window(Instant end) {
    const std::optional<Phase> window = std::exchange(window_, std::nullopt);
    if (!window) return;
    if (writer_->bytes() > 0 || job_.flow().by_clock) {
      log_.activity = timer_.close(window->start() - start_, end - start_);
    }
    log_.at_window_end = job_.channel.counters();
    log_.sent.messages = window->sent();
    log_.sent.bytes = writer_->bytes();
    if (!job_.one_sided) return;
    const std::uint64_t delivered = job_.channel.completions().acknowledged - delivered_in_warmup_;
    log_.received = {.messages = delivered,
                     .bytes = delivered * job_.flow().size,
                     .next_sequence = delivered,
                     .warmup_messages = delivered_in_warmup_};
  }

  void send_overtime() {
    Flow more = job_.flow();
    more.warmup = overtime + job_.plan.round_trip;
    Phase phase = Phase::warmup({&more}, clock_.now(), false);
    send(phase, {});
  }

  /// False if it was told to stop before the phase's own end. Once its time is up, an unfinished
  /// message gets `patience` more.
  bool send(Phase& phase, Ticks patience) {
    Instant now = clock_.now();
    while (!phase.all_sent() && !phase.out_of_time(writer_->at_boundary() ? now : now - patience)) {
      job_.check_abort();
      if (job_.told_to_stop()) return false;
      if (job_.orders.hold.load(std::memory_order_relaxed)) [[unlikely]] {
        now = hold(phase, now);
        continue;
      }
      const std::uint64_t due = phase.due(now);
      if (due == 0) {
        now = rest_until(phase.next_departure());
        continue;
      }
      const MessageWriter::Outcome outcome = writer_->send(due, now);
      const Instant began = std::exchange(now, clock_.now());
      phase.record_sent(outcome.messages, began, now);
      job_.gauges.sent_bytes.set(writer_->total_bytes());
      if (job_.one_sided) show_progress(job_.channel.completions());
      timer_.busy(now);
      if (outcome.blocked) {
        job_.channel.wait(Await::room, longest_wait);
        timer_.blocked(now = clock_.now());
      }
    }
    return true;
  }

  Instant hold(Phase& phase, Instant since) {
    Instant now = since;
    while (job_.orders.hold && !job_.told_to_stop() && !phase.out_of_time(now)) {
      job_.check_abort();
      std::this_thread::sleep_for(longest_wait);
      timer_.blocked(now = clock_.now());
    }
    if (window_) log_.sent.held += clock_.seconds(now - since);
    phase.resume(now);
    return now;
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
      if (now - progress > clock_.ticks(dead_after)) {
        throw MeasureError(fmt::format("the link has taken no data for {}", to_string(dead_after)));
      }
    }
    return seen.acknowledged;
  }

  void show_progress(const DataChannel::Completions& seen) {
    job_.gauges.received_bytes.set(seen.acknowledged * job_.flow().size);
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

  const Clock& clock_ = Clock::get();
  const Ticks longest_wait_ = clock_.ticks(longest_wait);
  Assignment job_;
  const bool spins_ = pacing_needs_spin(job_);
  std::unique_ptr<MessageWriter> writer_;
  Waiter waiter_;
  WindowTimer timer_;
  Instant start_;
  /// While it is open.
  std::optional<Phase> window_;
  std::uint64_t delivered_in_warmup_ = 0;
  LaneLog log_;
};

}  // namespace

std::unique_ptr<LaneLoop> make_sender(const Assignment& assignment) {
  return std::make_unique<Sender>(assignment);
}

}  // namespace weir::link
