// The server's end of a pool's lane. It answers a request once all of it has come, and reads no
// more of a connection until that answer has been written.

#include <numeric>

#include "link/control/codec.hpp"
#include "link/engine/phase.hpp"
#include "link/engine/pool_lane.hpp"

namespace weir::link {
namespace {

constexpr std::uint32_t door_tag = UINT32_MAX;
/// The door then waits its turn behind the connections that it has let in.
constexpr int callers_a_turn = 64;
/// The connections whose buffers are weighed at each tick, in turn. They stand for all.
constexpr std::size_t weighed_connections = 32;

class Responder final : public LaneLoop {
 public:
  explicit Responder(const Assignment& assignment)
      : job_(assignment),
        door_(dynamic_cast<PoolDoor&>(job_.channel)),
        lane_(job_, {}, pool_.reply_size),
        callers_(share_of(pool_.connections, job_.lane) + spare_pool_callers),
        vacant_(callers_.size()) {
    std::iota(vacant_.rbegin(), vacant_.rend(), 0U);
    lane_.poller().watch_input(door_.descriptor().value_or(-1), door_tag);
    // Until the first request, its core is for the threads that let the connections in.
    lane_.idler().allow_spin(false);
    log_.pool.listen_queue = door_.listen_queue();
  }

  void run(Instant start) override {
    origin_ = start;
    Instant next_weighing = start;
    while (job_.orders.expected.load(std::memory_order_relaxed) == Orders::unknown) {
      job_.check_abort();
      const Instant now = lane_.step(Instant::never(), [this](host::Poller::News news) {
        news.tag == door_tag ? let_in() : serve(news.tag, news.readable);
        return clock_.now();
      });
      if (now >= window_end_ && !log_.activity) close_window();
      if (now < next_weighing) continue;
      weigh_buffers();
      next_weighing = now + clock_.ticks(tick_time);
    }
  }

  LaneLog take_log() override {
    if (window_start_ && !log_.activity) close_window();
    log_.received.next_sequence = log_.received.messages;
    log_.received.bytes = log_.received.messages * job_.flow().size;
    return std::move(log_);
  }

 private:
  struct PoolCaller {
    std::optional<host::Socket> socket;
    /// In the order of their coming.
    std::uint64_t number = 0;
    /// Of the request, or of the reply.
    std::uint32_t done = 0;
    bool is_answering = false;
    bool in_window = false;
    bool has_wrong_cookie = false;

    [[nodiscard]] bool is_stranger() const { return !is_answering && done < request_start; }
  };

  // The wait since the last news is for the client's word that it is over, and not for work.
  void close_window() {
    const Instant last = lane_.idler().last_arrival();
    const Instant now = clock_.now();
    WindowTimes& times =
        log_.activity.emplace(lane_.timer().close(*window_start_ - origin_, last - origin_));
    if (now >= window_end_) return;
    const Seconds rest = std::min(clock_.seconds(now - last), times.idle);
    times.idle -= rest;
    times.watched -= rest;
  }

  void let_in() {
    for (int count = 0; count < callers_a_turn; ++count) {
      std::optional<host::Socket> socket = door_.take();
      if (!socket) return;
      if (vacant_.empty() && !drop_oldest_stranger()) continue;
      const std::uint32_t index = vacant_.back();
      vacant_.pop_back();
      PoolCaller& caller = callers_[index];
      caller = {std::move(socket), ++callers_so_far_, door_.is_guarded() ? request_start : 0};
      door_.is_guarded() ? say_ready(index) : serve(index, true);
      if (caller.socket) lane_.poller().watch_changes(*caller.socket, index);
    }
  }

  bool drop_oldest_stranger() {
    const auto oldest = std::ranges::min_element(callers_, {}, [](const PoolCaller& caller) {
      return std::pair{!caller.is_stranger(), caller.number};
    });
    if (oldest->is_stranger()) drop(static_cast<std::uint32_t>(oldest - callers_.begin()));
    return !vacant_.empty();
  }

  void drop(std::uint32_t index) {
    callers_[index].socket.reset();
    vacant_.push_back(index);
  }

  void say_ready(std::uint32_t index) {
    if (callers_[index].socket->send(ready_.data(), ready_.size()) < 0) drop(index);
  }

  void serve(std::uint32_t index, bool readable) {
    const PoolCaller& caller = callers_[index];
    if (caller.socket && !caller.is_answering && readable) receive(index);
    if (caller.socket && caller.is_answering) answer(index);
  }

  void receive(std::uint32_t index) {
    PoolCaller& caller = callers_[index];
    const bool was_stranger = caller.is_stranger();
    const Passage passage =
        lane_.read(*caller.socket, caller.done, request_start + job_.flow().size,
                   [&](Bytes piece, std::uint32_t at) { inspect(caller, piece, at); });
    // Only a whole cookie is judged, or it could be guessed a byte at a time.
    if (passage == Passage::broken || (!caller.is_stranger() && caller.has_wrong_cookie)) {
      return drop(index);
    }
    if (passage == Passage::whole) {
      ++(caller.in_window ? log_.received.messages : log_.received.warmup_messages);
      caller.is_answering = true;
      caller.done = 0;
      lane_.idler().allow_spin(true);
    } else if (was_stranger && !caller.is_stranger() && !pool_.reconnect) {
      say_ready(index);
    }
  }

  void inspect(PoolCaller& caller, Bytes piece, std::uint32_t at) {
    for (; at < request_start && !piece.empty(); ++at, piece = piece.subspan(1)) {
      caller.has_wrong_cookie |= piece.front() != door_.key().cookie[at];
    }
    if (piece.empty() || caller.has_wrong_cookie) return;
    job_.gauges.received_bytes.set(job_.gauges.received_bytes.get() + piece.size());
    if (at == request_start) {
      caller.in_window = piece.front() != std::byte{0};
      if (caller.in_window && !window_start_) open_window();
      ++at;
      piece = piece.subspan(1);
    }
    if (caller.in_window)
      log_.received.corrupt_bytes += lane_.wrong_bytes(at - request_start, piece);
  }

  void open_window() {
    window_start_ = lane_.timer().open();
    if (const auto time = job_.flow().seconds) window_end_ = *window_start_ + clock_.ticks(*time);
  }

  void answer(std::uint32_t index) {
    PoolCaller& caller = callers_[index];
    const Passage passage = lane_.write(*caller.socket, caller.done, pool_.reconnect);
    if (passage == Passage::partial) return;
    job_.gauges.sent_bytes.set(job_.gauges.sent_bytes.get() + caller.done);
    if (passage == Passage::broken || pool_.reconnect) return drop(index);
    caller.is_answering = false;
    caller.done = request_start;
  }

  void weigh_buffers() {
    const std::size_t count = std::min(weighed_connections, callers_.size());
    std::uint64_t bytes = 0;
    for (std::size_t step = 0; step < count; ++step) {
      const PoolCaller& caller =
          callers_[(weighings_ + step * callers_.size() / count) % callers_.size()];
      if (caller.socket) bytes += bytes_in_kernel(*caller.socket);
    }
    ++weighings_;
    door_.set_kernel_bytes(bytes * callers_.size() / count);
  }

  const Clock& clock_ = Clock::get();
  Assignment job_;
  const ConnectionPool pool_ = job_.flow().pool.value_or(ConnectionPool{});
  const std::string ready_ = control::encode(control::Ready{});
  PoolDoor& door_;
  PoolLane lane_;
  LaneLog log_;

  std::vector<PoolCaller> callers_;
  std::vector<std::uint32_t> vacant_;
  std::uint64_t callers_so_far_ = 0;
  std::size_t weighings_ = 0;

  Instant origin_;
  std::optional<Instant> window_start_;
  Instant window_end_ = Instant::never();
};

}  // namespace

std::unique_ptr<LaneLoop> make_responder(const Assignment& assignment) {
  return std::make_unique<Responder>(assignment);
}

}  // namespace weir::link
