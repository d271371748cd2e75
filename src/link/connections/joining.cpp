#include "link/connections/joining.hpp"

#include <list>

#include <fmt/format.h>

#include "core/printable.hpp"
#include "link/control/codec.hpp"
#include "link/transports/shared_port.hpp"

namespace weir::link {
namespace {

/// Once one has got through: long enough for a handshake that is lost four times.
constexpr Seconds joining_patience{20};

/// One connection, from its handshake until the server's lane says Ready.
class Joiner {
 public:
  enum class State { calling, introduced, joined, refused };

  explicit Joiner(host::Socket socket) : socket_(std::move(socket)) {}

  [[nodiscard]] State state() const { return state_; }
  [[nodiscard]] const std::string& refusal() const { return refusal_; }
  [[nodiscard]] pollfd wait() const {
    return {socket_.get(), state_ == State::calling ? short{POLLOUT} : short{POLLIN}, 0};
  }
  host::Socket release() { return std::move(socket_); }

  /// For when wait() has ended.
  void advance(std::string_view introduction) {
    if (state_ != State::calling) return listen();
    state_ = State::introduced;
    if (socket_.send(introduction.data(), introduction.size()) < 0) refuse(errno);
  }

 private:
  void listen() {
    std::array<char, 512> bytes{};
    const ssize_t size = socket_.receive(bytes.data(), bytes.size(), 0);
    if (size < 0 && host::would_block()) return;
    if (size <= 0) return refuse(size == 0 ? ECONNRESET : errno);
    decoder_.feed({bytes.data(), static_cast<std::size_t>(size)});
    // The server's own port challenges every caller first.
    while (const std::optional<control::Message> message = decoder_.next()) {
      if (std::holds_alternative<control::Ready>(*message)) state_ = State::joined;
      if (const auto* failure = std::get_if<control::Failure>(&*message)) {
        state_ = State::refused;
        refusal_ = printable(failure->reason.substr(0, 200));
      }
    }
  }

  void refuse(int error) {
    state_ = State::refused;
    refusal_ = std::generic_category().message(error);
  }

  host::Socket socket_;
  State state_ = State::calling;
  control::Decoder decoder_;
  std::string refusal_;
};

std::string introduction_for(const PoolDialer& dialer) {
  const LaneKey& key = dialer.key();
  if (dialer.route().is_shared) return control::encode(control::JoinRun{cookie_text(key)});
  return {reinterpret_cast<const char*>(key.cookie.data()), key.cookie.size()};
}

/// Keeps a few connections joining at a time.
class JoiningQueue {
 public:
  JoiningQueue(const PoolDialer& dialer, std::uint64_t count, const Assignment& job)
      : dialer_(dialer), count_(count), job_(job) {}

  JoinedConnections run() {
    for (call_more(); !joiners_.empty(); call_more()) {
      job_.check_abort();
      std::vector<pollfd> waits;
      for (const Joiner& joiner : joiners_) waits.push_back(joiner.wait());
      if (!host::wait_for(waits, longest_wait)) check_patience();
      auto wait = waits.begin();
      for (Joiner& joiner : joiners_) {
        if ((wait++)->revents != 0) joiner.advance(introduction_);
      }
      joiners_.remove_if([this](Joiner& joiner) { return settle(joiner); });
    }
    return std::move(joined_);
  }

 private:
  void call_more() {
    const std::uint64_t at_once = std::max<std::uint64_t>(joins_at_once / job_.flow().streams, 1);
    while (joiners_.size() < at_once && joined_.sockets.size() + joiners_.size() < count_ &&
           joined_.shortage == Shortage::none) {
      std::optional<host::Socket> socket;
      const int error = dialer_.dial(socket);
      joined_.shortage = shortage_of(error);
      if (socket) {
        joiners_.emplace_back(std::move(*socket));
      } else if (joined_.shortage == Shortage::none ||
                 (joined_.sockets.empty() && joiners_.empty())) {
        throw MeasureError(describe_errno("cannot open a data connection", error));
      }
    }
  }

  /// True once it has joined or been refused.
  bool settle(Joiner& joiner) {
    if (joiner.state() == Joiner::State::joined) {
      joined_.sockets.push_back(joiner.release());
      last_join_ = clock_.now();
      return true;
    }
    if (joiner.state() != Joiner::State::refused) return false;
    // A server with many callers at once closes the oldest, and another takes its place.
    if (++refusals_ > joins_at_once + joined_.sockets.size() / 10) give_up(joiner.refusal());
    return true;
  }

  void check_patience() const {
    const Seconds patience = joined_.sockets.empty() ? setup_timeout : joining_patience;
    if (clock_.seconds(clock_.now() - last_join_) > patience + 2 * job_.plan.round_trip) {
      give_up(std::generic_category().message(ETIMEDOUT));
    }
  }

  [[noreturn]] void give_up(const std::string& reason) const {
    const host::Address& to = dialer_.route().to;
    if (joined_.sockets.empty()) {
      throw MeasureError(fmt::format("cannot reach data port {} of {}: {}{}", to.port(), to.text(),
                                     reason, firewall_advice));
    }
    throw MeasureError(fmt::format(
        "a stream had opened {} of its {} connections, and no more got through: {}; a firewall, "
        "NAT or proxy on the way may allow no more",
        format_count(joined_.sockets.size()), format_count(count_), reason));
  }

  const Clock& clock_ = Clock::get();
  const PoolDialer& dialer_;
  std::uint64_t count_;
  const Assignment& job_;
  std::string introduction_ = introduction_for(dialer_);
  std::list<Joiner> joiners_;
  JoinedConnections joined_;
  std::uint64_t refusals_ = 0;
  Instant last_join_ = clock_.now();
};

}  // namespace

JoinedConnections join_connections(const PoolDialer& dialer, std::uint64_t count,
                                   const Assignment& job) {
  return JoiningQueue{dialer, count, job}.run();
}

void check_listener_is_reached(const PoolDialer& dialer) {
  std::optional<host::Socket> socket;
  int error = dialer.dial(socket);
  if (!socket) throw MeasureError(describe_errno("cannot open a data connection", error));
  // Its port is then free at once.
  socket->try_set_to(SOL_SOCKET, SO_LINGER, linger{1, 0});
  if ((error = socket->finish_connect(setup_timeout)) == 0) return;
  const host::Address& to = dialer.route().to;
  throw MeasureError(
      describe_errno(fmt::format("cannot reach data port {} of {}", to.port(), to.text()), error) +
      "; --reconnect needs a port for each stream beside the server's own, so open a range in the "
      "firewall, and give it to weir serve --data-ports");
}

}  // namespace weir::link
