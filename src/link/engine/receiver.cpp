// The receiving end of a throughput lane.

#include <utility>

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

/// Whether traffic is so dense that sleeping between arrivals would cost as much as spinning does,
/// and slow the sender, whose core does the waking.
class Density {
 public:
  /// Datagrams are dense too if they would overflow their socket in a late wake-up.
  explicit Density(const Assignment& job) {
    const std::optional<std::uint64_t> buffer = job.channel.counters().receive_buffer;
    if (!job.datagrams || !buffer) return;
    const std::uint64_t room = *buffer / (job.flow().size + bookkeeping_bytes);
    dense_packets_ = std::min(dense_packets_, static_cast<double>(room) / late_wake_up.count());
  }

  [[nodiscard]] bool is_high() const { return is_high_; }

  /// The counts are since the start.
  void note(Instant now, std::uint64_t packets, std::uint64_t bytes) {
    if (now - since_ < stretch_) return;
    const double seconds = Clock::get().seconds(now - since_).count();
    is_high_ = static_cast<double>(packets - packets_) >= dense_packets_ * seconds ||
               static_cast<double>(bytes - bytes_) >= fast_bytes_a_second * seconds;
    since_ = now;
    packets_ = packets;
    bytes_ = bytes;
  }

 private:
  /// A sleep and its wake-up take about 10 µs of the two cores.
  static constexpr double dense_packets_a_second = 50'000;
  /// An idle core of a virtual machine can take some milliseconds to come back.
  static constexpr Seconds late_wake_up{0.01};
  /// What the kernel charges a socket for each datagram, beside its payload.
  static constexpr std::uint64_t bookkeeping_bytes = 832;

  double dense_packets_ = dense_packets_a_second;
  /// Longer than the bursts in which a shaper lets a slow stream through.
  Ticks stretch_ = Clock::get().ticks(Seconds{0.005});
  Instant since_ = Clock::get().now();
  std::uint64_t packets_ = 0;
  std::uint64_t bytes_ = 0;
  bool is_high_ = true;
};

template <class Reader>
class Receiver final : public LaneLoop {
 public:
  Receiver(const Assignment& assignment, Reader reader)
      : job_(assignment), reader_(std::move(reader)), idler_(job_, spin_time(job_.flow())) {}

  void run(Instant start) override {
    start_ = start;
    while (true) {
      job_.check_abort();
      const std::span<const Bytes> pieces = job_.channel.receive(reader_.limit());
      const Instant now = clock_.now();
      if (!pieces.empty()) {
        take(pieces, now);
      } else if (is_drained(now)) {
        return;
      } else {
        timer_.idle(idler_.pause(now));
      }
    }
  }

  LaneLog take_log() override {
    close_timer();
    log_.received = reader_.arrivals();
    return log_;
  }

 private:
  void take(std::span<const Bytes> pieces, Instant now) {
    const std::uint64_t before = reader_.window_bytes();
    reader_.read(pieces, now);
    reader_.show(job_.gauges);
    idler_.note_arrival(now);
    if (!first_arrival_ && is_in_window(now)) {
      first_arrival_ = now;
      log_.at_window_start = job_.channel.counters();
      timer_.open();
    }
    if (reader_.window_bytes() > before) {
      last_arrival_ = now;
      timer_is_closed_ = false;
    }
    timer_.busy(now = clock_.now());
    if (!can_sleep_well_) return;
    density_.note(now, reader_.packets(), reader_.total_bytes());
    idler_.allow_spin(density_.is_high());
    // The next read would most likely find nothing.
    if (!density_.is_high()) timer_.idle(idler_.pause(now));
  }

  bool is_in_window(Instant now) {
    if (!job_.flow().by_clock) return reader_.in_window();
    first_byte_ = std::min(first_byte_, now);
    return clock_.seconds(now - first_byte_) >= job_.flow().warmup;
  }

  void close_timer() {
    if (!first_arrival_ || std::exchange(timer_is_closed_, true)) return;
    log_.activity = timer_.close(*first_arrival_ - start_, last_arrival_ - start_);
  }

  /// Called when nothing is waiting to be read.
  bool is_drained(Instant now) {
    const std::int64_t expected = job_.orders.expected.load(std::memory_order_relaxed);
    if (expected == Orders::unknown && !job_.channel.ended()) return false;
    // Closed now, and again if more comes, so that the wait for stragglers is no part of it.
    close_timer();
    if (job_.channel.ended() || !job_.datagrams) return job_.channel.ended();

    sender_finished_ = std::min(sender_finished_, now);
    const Seconds quiet = clock_.seconds(now - std::max(sender_finished_, idler_.last_arrival()));
    const bool all_here =
        reader_.window_bytes() / job_.flow().size >= static_cast<std::uint64_t>(expected);
    return quiet > (all_here ? duplicate_time : straggler_time + 2 * job_.plan.round_trip);
  }

  const Clock& clock_ = Clock::get();
  Assignment job_;
  Reader reader_;
  Idler idler_;
  /// The kernel wakes a thread that waits on a socket. A device that is polled can only be left.
  const bool can_sleep_well_ = job_.plan.traits().sockets;
  Density density_{job_};
  WindowTimer timer_;
  bool timer_is_closed_ = true;
  LaneLog log_;
  Instant start_;
  Instant first_byte_ = Instant::never();
  std::optional<Instant> first_arrival_;
  Instant last_arrival_;
  Instant sender_finished_ = Instant::never();
};

}  // namespace

std::unique_ptr<LaneLoop> make_receiver(const Assignment& assignment) {
  if (assignment.datagrams) {
    return std::make_unique<Receiver<DatagramReader>>(
        assignment, DatagramReader{assignment.flow(), assignment.tag, assignment.one_way_gauge()});
  }
  return std::make_unique<Receiver<StreamReader>>(
      assignment, StreamReader{assignment.flow(), !assignment.flow().by_clock});
}

}  // namespace weir::link
