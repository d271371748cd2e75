/// What a transport must do: move batches of messages, and report its own counters. It holds no
/// pacing, timing or statistics.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <weir/server.hpp>

#include "host/address.hpp"
#include "link/logs.hpp"

namespace weir::link {

using Bytes = std::span<const std::byte>;

/// The secrets of one lane. Only the run's two ends know them.
struct LaneKey {
  /// The client presents it before the server sends anything.
  std::array<std::byte, 16> cookie{};
  /// The first four bytes of every datagram.
  std::uint32_t tag = 0;
};

/// One end of one lane.
struct ChannelSetup {
  LaneKey key;
  std::size_t size = 0;
  std::size_t batch = 1;
  bool sends = false;
  bool receives = false;
  /// Send each message at once, and do not wait to fill a packet.
  bool prompt = false;
  bool offload = false;
  std::optional<std::uint64_t> socket_buffer;
};

/// For streams only.
struct ReadLimit {
  std::size_t bytes = std::numeric_limits<std::size_t>::max();
  /// Do not copy. The size of what is returned is then all that may be read of it.
  bool discard = false;
};

enum class Await { data, room, either };

/// One thread uses a channel, but for the last two functions. Only wait() blocks.
/// A broken channel throws MeasureError.
class Channel {
 public:
  virtual ~Channel() = default;

  /// Takes messages that lie end to end, and returns how many bytes it took: 0 if there is no room.
  /// Datagrams are taken whole.
  virtual std::size_t send(Bytes messages) = 0;
  /// What has arrived, valid until the next call. With datagrams, each piece is whole messages.
  virtual std::span<const Bytes> receive(ReadLimit limit) = 0;
  virtual void wait(Await what, Seconds timeout) = 0;

  /// A stream's reader sees ended() once it has all that was sent before finish_sending().
  virtual void finish_sending() {}
  [[nodiscard]] virtual bool ended() const { return false; }

  [[nodiscard]] virtual ChannelCounters counters() const = 0;

  /// The only descriptor that its thread needs, if there is such a one.
  [[nodiscard]] virtual std::optional<int> descriptor() const { return std::nullopt; }

  /// A datagram channel can show that its peer lives, for when a flood starves the control
  /// connection. greet() sends the cookie; heard_peer() tells if anything came since its last call.
  virtual void greet() {}
  virtual bool heard_peer() { return false; }
};

using Channels = std::vector<std::unique_ptr<Channel>>;

/// The two addresses of the control connection, as one end sees them. Data takes the same path.
struct Ends {
  host::Address local;
  host::Address peer;
};

/// How long an end waits for the other while a run is being set up.
inline constexpr Seconds setup_timeout{4};
inline constexpr Seconds accept_slice{0.002};

/// The server's side of channels that are being set up.
class Listener {
 public:
  virtual ~Listener() = default;

  /// For each lane, the number that the client passes to Transport::connect().
  [[nodiscard]] virtual std::vector<std::uint64_t> ports() const = 0;
  /// Blocks until every channel that sends has seen its cookie. Throws after setup_timeout.
  /// Meanwhile it calls `check` every accept_slice, which throws if the client has gone.
  virtual Channels accept(const std::function<void()>& check) = 0;
};

struct Traits {
  /// Messages keep their bounds and may be lost. Otherwise it is a reliable stream of bytes.
  bool datagrams = false;
  /// The traffic crosses a network interface.
  bool uses_network = true;
  bool can_offload = false;
  bool can_discard = false;
  std::size_t max_size = 0;
};

class Transport {
 public:
  virtual ~Transport() = default;

  [[nodiscard]] virtual std::string_view name() const = 0;
  [[nodiscard]] virtual Traits traits() const = 0;

  [[nodiscard]] virtual std::unique_ptr<Listener> listen(std::vector<ChannelSetup> lanes,
                                                         const Ends& ends,
                                                         std::optional<PortRange> ports) const = 0;
  /// If the channel receives datagrams, greet() it until the server has accepted.
  [[nodiscard]] virtual std::unique_ptr<Channel> connect(const ChannelSetup& lane, const Ends& ends,
                                                         std::uint64_t port) const = 0;
};

const Transport& tcp_transport();
const Transport& udp_transport();
const Transport& unix_transport();

std::span<const Transport* const> all_transports();
/// Ignores letter case. Throws InputError, with the names that exist.
const Transport& find_transport(std::string_view name);

}  // namespace weir::link
