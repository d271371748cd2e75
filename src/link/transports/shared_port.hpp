/// Lets the data of every run come through the server's one port, over TCP and UDP.
///
/// The port's owner hands over each connection that names a lane. Datagrams go to a socket of the
/// lane's own, bound to the same port and connected to the client's, which the kernel prefers. All
/// others end at a *door*, where runs that are being set up look for their greetings.
#pragma once

#include <condition_variable>
#include <map>
#include <mutex>

#include "host/socket_chute.hpp"
#include "link/transports/transport.hpp"

namespace weir::link {

/// Connections that a client opens side by side: half of those that a server lets wait.
inline constexpr std::size_t joins_at_once = 32;

/// A lane's cookie, as a control message carries it.
std::string cookie_text(const LaneKey& key);

/// The next datagram that waits at a socket, taken for a greeting.
struct Greeting {
  LaneKey key;
  host::Address source;
  /// Of what it filled of the cookie.
  std::size_t size = 0;

  static std::optional<Greeting> next_at(const host::Socket& socket);
};

/// Binds a lane's socket to the address of the server's own port. Throws MeasureError.
void share_port(const host::Socket& socket, const host::Address& address);

class SharedPort {
 public:
  /// Opens a door at the address of a listener. If it cannot, datagrams get ports of their own.
  void open_door(const host::Address& address);
  [[nodiscard]] bool takes_datagrams() const { return !doors_.empty() && !lacks_a_door_; }

  /// False, and the socket is closed, if no lane awaits that cookie.
  bool hand_over(const std::string& cookie, host::Socket socket);

  /// The lanes of one run, for as long as they are being set up.
  class Claim {
   public:
    /// Greetings count only if they come from the host `client`.
    Claim(SharedPort& port, std::span<const ChannelSetup> lanes, const host::Address& client);
    Claim(const Claim&) = delete;
    Claim& operator=(const Claim&) = delete;
    ~Claim();

    /// Any number of connections may name the lane, and go down `chute`, which outlives the claim.
    void divert(std::size_t lane, const host::SocketChute& chute);

    /// These wait for accept_slice at most.
    std::optional<host::Socket> take_connection(std::size_t lane);
    std::optional<host::Address> greeter(std::size_t lane);

   private:
    SharedPort& port_;
    std::vector<std::string> cookies_;
  };

  /// iperf3's greetings, of this size, name no lane.
  static constexpr std::size_t nameless_size = 4;

  /// The right to a host's nameless greetings, which one run has at a time.
  class Turn {
   public:
    /// Waits for it, and calls `check` meanwhile, which may throw.
    Turn(SharedPort& port, const host::Address& client, const std::function<void()>& check);
    Turn(const Turn&) = delete;
    Turn& operator=(const Turn&) = delete;
    ~Turn();

    /// It waits for accept_slice at most.
    std::optional<Greeting> take_greeting();
    /// Between its bind and its connect, a lane's socket gets the greetings for other runs, and
    /// iperf3 sends each only once. This passes them on.
    void pass_on_strays(const host::Socket& lane);

   private:
    SharedPort& port_;
    std::string host_;
  };

 private:
  struct AwaitedLane {
    host::Address client;
    std::optional<host::Socket> connection;
    std::optional<host::Address> greeter;
    const host::SocketChute* chute = nullptr;
  };

  /// These two need the mutex.
  void read_doors();
  void read_greetings(const host::Socket& socket);
  void await_doors() const;

  std::vector<host::Socket> doors_;
  bool lacks_a_door_ = false;
  std::mutex mutex_;
  std::condition_variable handed_over_;
  std::map<std::string, AwaitedLane> awaited_;
  /// By host.
  std::map<std::string, std::optional<Greeting>> turns_;
  std::condition_variable turn_ended_;
};

/// Calls `attempt` until it gives something, and `check` in between. Throws MeasureError with
/// `complaint` after `limit`.
template <class Attempt>
auto await_lane(Attempt attempt, const std::function<void()>& check, const std::string& complaint,
                Seconds limit = setup_timeout) {
  const Clock& clock = Clock::get();
  for (const Instant deadline = clock.now() + clock.ticks(limit);; check()) {
    const bool is_last = clock.now() > deadline;
    if (auto found = attempt()) return std::move(*found);
    if (is_last) throw MeasureError(complaint);
  }
}

}  // namespace weir::link
