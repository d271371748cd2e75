// The client's end of a latency lane.
//
// Unpaced, it sends a request when the previous reply has come, and times it from the send. Paced,
// it sends on schedule whatever has come, and times each request from when it was due, so that a
// stall shows in every request that it held up.

#include <utility>

#include "link/engine/idler.hpp"
#include "link/engine/phase.hpp"
#include "link/engine/reader.hpp"
#include "link/engine/window_timer.hpp"
#include "link/engine/writer.hpp"

namespace weir::link {
namespace {

constexpr Seconds ping_spin_time{3600};
/// An unpaced run sends the next request when a datagram has gone unanswered for this long, plus
/// four of the slowest round trips so far. A reply that comes later still counts, with its true
/// time.
constexpr Seconds least_patience{0.02};
constexpr Seconds most_patience{2};
/// How long the last replies are waited for, on top of that.
constexpr Seconds last_reply_time{0.5};

class Pinger final : public LaneLoop {
 public:
  explicit Pinger(const Assignment& assignment)
      : job_(assignment),
        writer_(job_.datagrams
                    ? make_datagram_writer(job_.channel, job_.flow(), job_.tag, job_.place)
                    : make_stream_writer(job_.channel, job_.flow(), std::nullopt, job_.place)),
        waiter_(job_.may_spin()),
        idler_(job_, ping_spin_time) {
    if (job_.datagrams) {
      datagrams_.emplace(job_.flow(), job_.tag);
    } else {
      stream_.emplace(job_.flow(), false);
    }
    log_.round_trips.histogram = Histogram{clock_.ticks(Seconds{100}).count};
    log_.round_trips.samples.reserve(job_.sample_room);
  }

  void run(Instant start) override {
    start_ = start;
    Phase warmup = Phase::warmup(job_.lane, start, false);
    log_.sent.stopped = true;
    waiter_.wait_until(start);
    exchange(warmup);
    log_.sent.warmup_messages = warmup.sent();
    // Replies on a stream are told apart only by their order, so none of the warm-up's may be owed.
    if (stream_ || !job_.flow().rate) collect_last_replies(warmup);
    if (job_.told_to_stop() || log_.round_trips.unanswered) return;

    writer_->begin_window();
    answered_ = next_reply_ = 0;
    send_delay_ = {};
    Phase& window = window_.emplace(Phase::window(job_.lane, warmup, timer_.open(), false));
    const bool is_whole = exchange(window) && job_.channel.fault() == nullptr;
    close_window(window);
    collect_last_replies(window);
    log_.sent.stopped = !is_whole;
    has_ended_ = true;
    // Unpaced, the last round trip is part of the window, but not a wait for one that was lost.
    if (!window.pacer() && answered_ == window.sent()) close_window(window);
  }

  LaneLog take_log() override {
    log_.received = datagrams_ ? datagrams_->arrivals() : stream_->arrivals();
    log_.received.messages = window_ ? answered_ : 0;
    log_.round_trips.send_delay = clock_.seconds(send_delay_);
    if (window_) {
      if (!log_.activity) close_window(*window_);
      // If it had to leave, the last requests may still have been on their way.
      log_.sent.messages = has_ended_ ? window_->sent() : next_reply_;
      log_.sent.bytes = has_ended_ ? writer_->bytes() : next_reply_ * job_.flow().size;
    }
    return std::move(log_);
  }

 private:
  void close_window(const Phase& window) {
    log_.activity = timer_.close(window.start() - start_, window.end(clock_.now()) - start_);
  }

  /// Runs until the phase's requests have left. False if it was told to stop first.
  bool exchange(Phase& phase) {
    Instant now = clock_.now();
    while (!phase.all_sent() && !(phase.out_of_time(now) && writer_->at_boundary())) {
      if (job_.told_to_stop()) return false;
      if (!is_hopeful()) break;
      const bool may_send = now >= next_send(phase);
      const bool blocked = may_send && send(phase, now);
      now = receive(phase, blocked ? Await::either : Await::data,
                    blocked ? Instant::never() : next_send(phase));
    }
    return true;
  }

  void collect_last_replies(const Phase& phase) {
    const Instant begin = clock_.now();
    for (Instant now = begin; answered_ < phase.sent() && is_hopeful();) {
      // A stream loses nothing. The warm-up's losses are not worth the longer wait.
      const Ticks wait = patience() + clock_.ticks(window_ ? last_reply_time : Seconds{});
      // On a reliable link, a stop may mean that the server's replies have failed.
      const bool may_be_lost = lossy_ || (job_.reliable && job_.told_to_stop());
      // One more look when the time is up, which may have passed while the process was suspended.
      const Instant heard = idler_.last_arrival();
      const bool is_last_look = may_be_lost && now - std::max(begin, heard) > wait;
      now = receive(phase, Await::data, is_last_look ? now : Instant::never());
      if (is_last_look && idler_.last_arrival() == heard) return;
    }
  }

  /// It goes on through an outage. The coordinator ends a run whose replies never come.
  bool is_hopeful() {
    job_.check_abort();
    if (job_.reliable && job_.channel.fault() != nullptr) log_.round_trips.unanswered = true;
    return !log_.round_trips.unanswered;
  }

  [[nodiscard]] Instant next_send(const Phase& phase) const {
    if (!writer_->at_boundary()) return phase.start();
    if (phase.pacer() || next_reply_ >= phase.sent()) return phase.next_departure();
    return lossy_ ? send_times_[slot(phase.sent() - 1)] + patience() : Instant::never();
  }

  [[nodiscard]] Ticks patience() const {
    return std::min(least_patience_ + slowest_ * 4, most_patience_);
  }

  /// True if the channel had no room.
  bool send(Phase& phase, Instant now) {
    const std::uint64_t first = phase.sent();
    const std::uint64_t count = phase.pacer() ? std::max<std::uint64_t>(phase.due(now), 1) : 1;
    if (writer_->at_boundary()) send_times_[slot(first)] = now = clock_.now();
    const MessageWriter::Outcome outcome =
        writer_->send(count, phase.pacer() ? phase.pacer()->scheduled(first) : now);
    phase.record_sent(outcome.messages, now, now);
    job_.gauges.sent_bytes.set(writer_->total_bytes());
    if (phase.pacer()) {
      for (std::uint64_t index = first; index < phase.sent(); ++index) {
        send_delay_ += now - phase.pacer()->scheduled(index);
      }
    }
    if (outcome.blocked) timer_.blocked(clock_.now());
    return outcome.blocked;
  }

  /// Polls once, and pauses if nothing has come. Returns the time.
  Instant receive(const Phase& phase, Await what, Instant until) {
    const std::span<const Bytes> pieces = phase.pacer() ? job_.channel.receive({}) : idler_.poll();
    Instant now = clock_.now();
    if (pieces.empty()) {
      if (job_.channel.ended()) throw MeasureError("the server closed the data connection");
      if (now < until) now = idler_.pause(now, what, until);
      what == Await::either ? timer_.blocked(now) : timer_.idle(now);
      return now;
    }
    if (datagrams_) {
      datagrams_->scan(pieces, now, [&](std::uint64_t first, std::uint64_t count) {
        if (((first & warmup_bit) == 0) != window_.has_value()) return;
        for (std::uint64_t sequence = first; count > 0; ++sequence, --count) {
          const std::uint64_t index = sequence & ~warmup_bit;
          const bool is_timed = phase.pacer() || phase.sent() - index <= send_times_.size();
          if (index < phase.sent() && is_timed && datagrams_->record(sequence, 1) == 1) {
            record_reply(phase, index, now);
          }
        }
      });
    } else {
      stream_->read(pieces, now);
      const std::uint64_t whole = stream_->total_bytes() / job_.flow().size;
      while (replies_ < whole && answered_ < phase.sent()) record_reply(phase, answered_, now);
    }
    idler_.note_arrival(now);
    job_.gauges.received_bytes.set(stream_ ? stream_->total_bytes() : replies_ * job_.flow().size);
    timer_.busy(now);
    return now;
  }

  void record_reply(const Phase& phase, std::uint64_t index, Instant now) {
    const Instant began =
        phase.pacer() ? phase.pacer()->scheduled(index) : send_times_[slot(index)];
    const Ticks round_trip = now - began;
    ++answered_;
    ++replies_;
    next_reply_ = std::max(next_reply_, index + 1);
    slowest_ = std::max(slowest_, round_trip);
    job_.gauges.delays.record(clock_.nanoseconds(round_trip));
    job_.gauges.missing.set(window_ ? next_reply_ - answered_ : 0);
    if (!window_) return;
    RoundTrips& trips = log_.round_trips;
    trips.histogram.record(round_trip.count);
    if (trips.samples.size() < job_.sample_room) trips.samples.push_back(round_trip.count);
  }

  static std::size_t slot(std::uint64_t index) { return index % remembered_requests; }

  /// An unpaced reply can be timed while its request is among the last so many.
  static constexpr std::size_t remembered_requests = 1 << 17;

  const Clock& clock_ = Clock::get();
  Assignment job_;
  const bool lossy_ = job_.datagrams && !job_.reliable;
  const Ticks least_patience_ = clock_.ticks(least_patience + 2 * job_.plan.round_trip);
  const Ticks most_patience_ = clock_.ticks(most_patience);
  std::unique_ptr<MessageWriter> writer_;
  std::optional<DatagramReader> datagrams_;
  std::optional<StreamReader> stream_;
  Waiter waiter_;
  Idler idler_;
  WindowTimer timer_;
  LaneLog log_;

  Instant start_;
  std::optional<Phase> window_;
  bool has_ended_ = false;
  std::vector<Instant> send_times_ = std::vector<Instant>(remembered_requests);
  /// In this phase: how many requests have been answered, and one past the latest of them.
  std::uint64_t answered_ = 0;
  std::uint64_t next_reply_ = 0;
  /// In both phases.
  std::uint64_t replies_ = 0;
  Ticks slowest_;
  Ticks send_delay_;
};

}  // namespace

std::unique_ptr<LaneLoop> make_pinger(const Assignment& assignment) {
  return std::make_unique<Pinger>(assignment);
}

}  // namespace weir::link
