/// What the two loops of a pool's lane share: waiting for news, and moving parts of messages.
///
/// A connection has one request under way at a time. A request that opens a connection follows the
/// lane's cookie, and the first byte of each says whether it belongs to the window. The rest, and
/// all of a reply, is the start of the PayloadPattern.
#pragma once

#include "link/connections/pool_endpoint.hpp"
#include "link/engine/idler.hpp"
#include "link/engine/pattern.hpp"
#include "link/engine/window_timer.hpp"

namespace weir::link {

/// Places in a request count from the start of the cookie.
inline constexpr std::uint32_t request_start = sizeof(LaneKey::cookie);

enum class Passage { partial, whole, broken };

class PoolLane {
 public:
  /// It writes `head` and then `size` bytes as each message.
  PoolLane(const Assignment& job, Bytes head, std::size_t size)
      : channel_(dynamic_cast<PoolChannel&>(job.channel)),
        idler_(job, Seconds{3600}),
        verifies_(job.flow().verify),
        message_(head.begin(), head.end()),
        input_(std::min<std::size_t>(request_start + job.flow().largest_message(), most_input)) {
    for (std::size_t at = 0; at < size; at += PayloadPattern::period) {
      const Bytes slice = pattern_.slice(0, std::min(PayloadPattern::period, size - at));
      message_.insert(message_.end(), slice.begin(), slice.end());
    }
    channel_.wait_on(poller_);
  }

  [[nodiscard]] const host::Poller& poller() const { return poller_; }
  [[nodiscard]] Idler& idler() { return idler_; }
  [[nodiscard]] WindowTimer& timer() { return timer_; }
  [[nodiscard]] std::byte& byte_at(std::size_t place) { return message_[place]; }

  /// Gives one piece of news to `handle`, or else pauses, until `until` at most. Returns the time.
  template <class Handler>
  Instant step(Instant until, Handler handle) {
    if (const std::optional<host::Poller::News> news = poller_.next()) {
      const Instant now = handle(*news);
      idler_.note_arrival(now);
      return busy(now);
    }
    Instant now = clock_.now();
    if (now < until) now = idler_.pause(now, Await::data, until);
    timer_.idle(now);
    return now;
  }
  /// Books the time since the last step as work.
  Instant busy(Instant now) {
    timer_.busy(now);
    return now;
  }

  /// Writes the message from `done` on. If it `is_last`, its end waits to leave with the FIN.
  Passage write(const host::Socket& socket, std::uint32_t& done, bool is_last = false) const {
    while (done < message_.size()) {
      const Bytes rest = Bytes{message_}.subspan(done);
      const ssize_t size =
          is_last ? ::send(socket.get(), rest.data(), rest.size(), MSG_NOSIGNAL | MSG_MORE)
                  : socket.send(rest.data(), rest.size());
      if (size < 0) return host::would_block() ? Passage::partial : Passage::broken;
      done += static_cast<std::uint32_t>(size);
    }
    return Passage::whole;
  }

  /// Reads from `done` up to `end`, and shows `inspect` each piece and its place. Like write(), it
  /// leaves in errno why a connection is broken.
  template <class Inspector>
  Passage read(const host::Socket& socket, std::uint32_t& done, std::size_t end,
               Inspector inspect) {
    while (done < end) {
      const ssize_t size = socket.receive(input_.data(), std::min(input_.size(), end - done), 0);
      if (size == 0) errno = ECONNRESET;
      if (size <= 0) return host::would_block() ? Passage::partial : Passage::broken;
      inspect(Bytes{input_}.first(static_cast<std::size_t>(size)), done);
      done += static_cast<std::uint32_t>(size);
    }
    return Passage::whole;
  }

  /// With --verify, those of a piece of payload that differ from what was written.
  [[nodiscard]] std::uint64_t wrong_bytes(std::uint64_t place, Bytes piece) const {
    return verifies_ ? pattern_.wrong_bytes(place, piece) : 0;
  }

 private:
  /// It stays in the cache.
  static constexpr std::size_t most_input = 256 << 10;

  const Clock& clock_ = Clock::get();
  PoolChannel& channel_;
  host::Poller poller_;
  Idler idler_;
  WindowTimer timer_;
  PayloadPattern pattern_;
  bool verifies_;
  std::vector<std::byte> message_;
  std::vector<std::byte> input_;
};

}  // namespace weir::link
