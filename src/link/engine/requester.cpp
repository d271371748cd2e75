// The client's end of a pool's lane.
//
// Unpaced, a connection sends its next request when it has its reply. Paced, a request that is due
// takes the connection that has been free for longest, or waits for one; it is timed from when it
// was due. With --reconnect a connection is a place, which each request fills anew.

#include <boost/circular_buffer.hpp>

#include "link/connections/joining.hpp"
#include "link/engine/phase.hpp"
#include "link/engine/pool_lane.hpp"

namespace weir::link {
namespace {

/// The last replies are waited for until none has come for this long. A handshake that a full
/// listen queue has dropped three times takes 7 s.
constexpr Seconds last_replies_patience{10};
/// Once it has been told to stop.
constexpr Seconds stopped_patience{0.5};
/// After a connection could not be opened, no more are under way than were then, for this long.
constexpr Seconds redial_pause{0.002};

/// The slope of a straight line through points.
class SlopeFit {
 public:
  void add(double x, double y) {
    const double step = x - mean_x_;
    ++count_;
    mean_x_ += step / count_;
    mean_y_ += (y - mean_y_) / count_;
    spread_ += step * (x - mean_x_);
    joint_ += step * (y - mean_y_);
  }
  [[nodiscard]] double slope() const { return spread_ > 0 ? joint_ / spread_ : 0; }

 private:
  double count_ = 0;
  double mean_x_ = 0;
  double mean_y_ = 0;
  double spread_ = 0;
  double joint_ = 0;
};

class Requester final : public LaneLoop {
 public:
  explicit Requester(const Assignment& assignment)
      : job_(assignment),
        dialer_(dynamic_cast<const PoolDialer&>(job_.channel)),
        lane_(job_, dialer_.key().cookie, job_.flow().size),
        waiter_(job_.may_spin()) {
    log_.round_trips.histogram = Histogram{clock_.ticks(Seconds{100}).count};
    log_.round_trips.samples.reserve(job_.sample_room);
  }

  void open() override {
    const std::uint64_t asked = share_of(pool_.connections, job_.lane);
    note_descriptors(asked);
    const std::uint64_t count = std::min(asked, dialer_.room());
    if (pool_.reconnect) {
      check_listener_is_reached(dialer_);
      places_.resize(count);
    } else {
      hold(join_connections(dialer_, count, job_));
    }
    free_.set_capacity(places_.size());
    for (std::uint32_t index = 0; index < places_.size(); ++index) free_.push_back(index);
    log_.pool.answered.resize(places_.size());
  }

  void run(Instant start) override {
    start_ = start;
    log_.sent.stopped = true;
    Phase warmup = Phase::warmup(job_.lane, start, false);
    waiter_.wait_until(start);
    if (is_steady_) start_all();
    exchange(warmup);
    if (is_drained_) collect_last_replies();
    if (job_.told_to_stop()) return;

    Phase& window = window_.emplace(Phase::window(job_.lane, warmup, lane_.timer().open(), false));
    const bool is_whole = exchange(window);
    if (!is_drained_) close_window();
    collect_last_replies();
    if (is_drained_) close_window();
    log_.sent.stopped = !is_whole;
    log_.round_trips.unanswered = is_whole && window.sent() > ended_in_window();
  }

  LaneLog take_log() override {
    if (window_ && !log_.activity) close_window();
    // If it had to stop, the last requests may still have been on their way.
    log_.sent.messages = window_ && !log_.sent.stopped ? window_->sent() : ended_in_window();
    log_.sent.bytes = log_.sent.messages * job_.flow().size;
    log_.received.messages = log_.round_trips.histogram.count();
    log_.round_trips.send_delay = clock_.seconds(send_delay_);
    log_.pool.lag = lag_.slope();
    return std::move(log_);
  }

 private:
  enum class Stage : std::uint8_t { free, sending, receiving, closing };

  struct PoolPlace {
    std::optional<host::Socket> socket;
    Instant began;
    /// Of the request, or of the reply.
    std::uint32_t done = 0;
    Stage stage = Stage::free;
    bool in_window = false;
  };

  void note_descriptors(std::uint64_t asked) {
    const PoolDialer::Route& route = dialer_.route();
    log_.pool.descriptor_limit = std::min(route.descriptor_limit, route.server_descriptor_limit);
    if (dialer_.room() >= asked) return;
    log_.pool.shortage = route.server_descriptor_limit < route.descriptor_limit
                             ? Shortage::server_descriptors
                             : Shortage::descriptors;
  }

  void hold(JoinedConnections joined) {
    if (joined.shortage != Shortage::none) log_.pool.shortage = joined.shortage;
    places_.reserve(joined.sockets.size());
    for (host::Socket& socket : joined.sockets) {
      lane_.poller().watch_changes(socket, static_cast<std::uint32_t>(places_.size()));
      places_.push_back({std::move(socket)});
    }
  }

  /// The replies that pile up meanwhile are no part of the window, however short the warm-up. They
  /// take no longer to read than their requests took to send.
  void start_all() {
    const Instant first = clock_.now();
    Instant now = first;
    while (startable(now) > 0 && begin(now)) now = clock_.now();
    settled_ = now + (now - first);
  }

  void close_window() {
    log_.activity =
        lane_.timer().close(window_->start() - start_, window_->end(clock_.now()) - start_);
  }

  [[nodiscard]] std::uint64_t ended_in_window() const {
    return log_.round_trips.histogram.count() + log_.pool.failed;
  }

  /// Runs until the phase is over. False if it was told to stop first.
  bool exchange(Phase& phase) {
    for (Instant now = clock_.now(); !is_over(phase, now); now = step(next_start(phase, now))) {
      if (job_.told_to_stop()) return false;
      now = start_due(phase, now);
      if (phase.all_sent() && !is_steady_) break;
    }
    return true;
  }

  // On a long path replies come in bunches, a round trip apart. A window that begins and ends with
  // a reply holds whole rounds of them, and as many replies as requests.
  bool is_over(const Phase& phase, Instant now) {
    if (phase.sent() < phase.limit() && !phase.out_of_time(now)) return false;
    const bool may_end = window_ ? phase.sent() > 0 : now >= settled_;
    return !is_steady_ || (may_end && !free_.empty()) || is_hopeless(now);
  }

  void collect_last_replies() {
    Instant now = clock_.now();
    lane_.idler().note_arrival(now);
    // One more look when the time is up, which may have passed while the process was suspended.
    while (under_way_ > 0 && !(is_hopeless(now) && is_hopeless(step(now)))) {
      now = step(Instant::never());
    }
  }

  bool is_hopeless(Instant now) {
    return clock_.seconds(now - lane_.idler().last_arrival()) >
           (job_.told_to_stop() ? stopped_patience : last_replies_patience);
  }

  Instant step(Instant until) {
    job_.check_abort();
    return lane_.step(until, [this](host::Poller::News news) { return handle(news); });
  }

  [[nodiscard]] std::uint64_t startable(Instant now) const {
    return now >= paused_until_ ? free_.size() : std::min(free_.size(), less(ceiling_, under_way_));
  }

  [[nodiscard]] Instant next_start(const Phase& phase, Instant now) const {
    if (free_.empty()) return Instant::never();
    return std::max(phase.next_departure(), startable(now) > 0 ? now : paused_until_);
  }

  /// Returns the time.
  Instant start_due(Phase& phase, const Instant asked) {
    const std::uint64_t due = phase.pacer() ? phase.due(asked)
                              : is_steady_  ? Phase::unlimited
                                            : phase.limit() - phase.sent();
    const std::uint64_t most = std::min(due, startable(asked));
    Instant now = asked;
    std::uint64_t count = 0;
    for (bool goes_on = true; goes_on && count < most; now = lane_.busy(clock_.now())) {
      const Instant began = phase.pacer() ? phase.pacer()->scheduled(phase.sent() + count) : now;
      goes_on = begin(began);
      if (!goes_on && is_short_) continue;
      if (window_) send_delay_ += now - began;
      ++count;
    }
    phase.record_sent(count, asked, asked);
    return now;
  }

  /// Starts a request on a free connection. False if none could be opened for it: it has then
  /// failed, unless `is_short_`.
  bool begin(Instant began) {
    const std::uint32_t index = free_.front();
    PoolPlace& place = places_[index];
    const int error = pool_.reconnect ? dialer_.dial(place.socket) : 0;
    is_short_ = shortage_of(error) != Shortage::none;
    if (error != 0) pause_dialling(shortage_of(error));
    if (is_short_) return false;

    free_.pop_front();
    ++under_way_;
    place.began = began;
    place.done = pool_.reconnect ? 0 : request_start;
    place.stage = Stage::sending;
    place.in_window = window_.has_value();
    error != 0 ? fail(index, error) : send(index);
    if (pool_.reconnect && place.socket) lane_.poller().watch_changes(*place.socket, index);
    return error == 0;
  }

  void pause_dialling(Shortage shortage) {
    const Instant now = clock_.now();
    const Instant until = now + clock_.ticks(redial_pause);
    if (window_ && shortage != Shortage::none) {
      log_.pool.shortage = shortage;
      log_.pool.time_short += clock_.seconds(until - std::max(now, paused_until_));
    }
    paused_until_ = until;
    ceiling_ = under_way_;
  }

  /// Returns the time.
  Instant handle(host::Poller::News news) {
    const PoolPlace& place = places_[news.tag];
    if (place.stage == Stage::sending) {
      send(news.tag);
    } else if (place.stage == Stage::receiving && news.readable) {
      receive(news.tag);
    }
    // The server closes first, so that the client's port is free at once.
    if (place.stage == Stage::closing && news.ended) release(news.tag);
    return clock_.now();
  }

  void send(std::uint32_t index) {
    PoolPlace& place = places_[index];
    lane_.byte_at(request_start) = std::byte{place.in_window};
    const Passage passage = lane_.write(*place.socket, place.done);
    if (passage == Passage::broken) return fail(index, errno);
    if (passage == Passage::partial) return;
    place.stage = Stage::receiving;
    place.done = 0;
    job_.gauges.sent_bytes.set(job_.gauges.sent_bytes.get() + job_.flow().size);
  }

  void receive(std::uint32_t index) {
    PoolPlace& place = places_[index];
    const Passage passage =
        lane_.read(*place.socket, place.done, pool_.reply_size, [&](Bytes piece, std::uint32_t at) {
          job_.gauges.received_bytes.set(job_.gauges.received_bytes.get() + piece.size());
          if (place.in_window) log_.received.corrupt_bytes += lane_.wrong_bytes(at, piece);
        });
    if (passage == Passage::broken) return fail(index, errno);
    if (passage == Passage::partial) return;
    record_reply(index, clock_.now() - place.began);
    if (pool_.reconnect) {
      place.stage = Stage::closing;
    } else {
      release(index);
    }
  }

  void record_reply(std::uint32_t index, Ticks round_trip) {
    job_.gauges.delays.record(clock_.nanoseconds(round_trip));
    if (!places_[index].in_window) return;
    ++log_.pool.answered[index];
    RoundTrips& trips = log_.round_trips;
    trips.histogram.record(round_trip.count);
    if (trips.samples.size() < job_.sample_room) trips.samples.push_back(round_trip.count);
    if (!window_->pacer()) return;
    lag_.add(static_cast<double>((places_[index].began - start_).count),
             static_cast<double>(round_trip.count));
  }

  void release(std::uint32_t index) {
    PoolPlace& place = places_[index];
    place.stage = Stage::free;
    --under_way_;
    if (pool_.reconnect) place.socket.reset();
    if (pool_.reconnect || place.socket) free_.push_back(index);
  }

  void fail(std::uint32_t index, int error) {
    log_.pool.last_error = error;
    if (places_[index].in_window) ++log_.pool.failed;
    places_[index].socket.reset();
    release(index);
    if (!pool_.reconnect && ++log_.pool.broken == places_.size()) {
      throw MeasureError(describe_errno("the data connections broke", error));
    }
  }

  const Clock& clock_ = Clock::get();
  Assignment job_;
  const ConnectionPool pool_ = job_.flow().pool.value_or(ConnectionPool{});
  /// Unpaced and timed, every connection is in use from before the window until after it. Unpaced
  /// and counted, the window holds its own requests alone.
  const bool is_steady_ = !job_.flow().rate && !job_.flow().count;
  const bool is_drained_ = !job_.flow().rate && !is_steady_;
  const PoolDialer& dialer_;
  PoolLane lane_;
  Waiter waiter_;
  LaneLog log_;

  std::vector<PoolPlace> places_;
  boost::circular_buffer<std::uint32_t> free_;
  std::uint64_t under_way_ = 0;
  Instant paused_until_;
  std::uint64_t ceiling_ = 0;
  bool is_short_ = false;

  Instant start_;
  Instant settled_;
  std::optional<Phase> window_;
  Ticks send_delay_;
  SlopeFit lag_;
};

}  // namespace

std::unique_ptr<LaneLoop> make_requester(const Assignment& assignment) {
  return std::make_unique<Requester>(assignment);
}

}  // namespace weir::link
