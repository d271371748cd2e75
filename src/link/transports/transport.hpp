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
#include <string>
#include <string_view>
#include <vector>

#include <weir/server.hpp>

#include "host/address.hpp"
#include "link/engine/message_header.hpp"
#include "link/kind/drop_counters.hpp"
#include "link/logs.hpp"
#include "link/memory/memory.hpp"
#include "link/plan.hpp"

namespace weir::link {

/// From this rate on, a receiver that sleeps between arrivals costs as much as one that spins.
inline constexpr double fast_bytes_a_second = 2e9 / 8;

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
  bool verify = false;
  /// It sends back the datagrams that it receives.
  bool echoes = false;
  Placement place;
  /// Its thread has a core to itself, so wait() may poll.
  bool may_spin = false;
  /// Of a datagram lane: the server learns the client's port from a greeting.
  bool greets = false;
  /// Its datagrams go to the plan's multicast group.
  bool to_group = false;
  /// See Flow::by_clock.
  bool by_clock = false;
  /// Of payload, if paced.
  std::optional<double> bytes_a_second;
};

/// For streams only.
struct ReadLimit {
  std::size_t bytes = std::numeric_limits<std::size_t>::max();
  /// Do not copy. The size of what is returned is then all that may be read of it.
  bool discard = false;
};

/// `completion` is for Completions::pending to fall.
enum class Await { data, room, either, completion };

/// What a channel shows while its thread uses it.
struct Glance {
  /// A count of the bytes that have reached this host, whether or not they can be read yet.
  std::optional<std::uint64_t> arrived;
  std::optional<TcpReading> tcp;
  /// What the kernel holds for it.
  std::uint64_t kernel_bytes = 0;
};

/// One thread uses a channel, but for the functions from greet() on, which are the coordinating
/// thread's. Only wait() blocks.
/// A broken channel throws MeasureError.
class DataChannel {
 public:
  virtual ~DataChannel() = default;

  /// Takes messages that lie end to end, and returns how many bytes it took: 0 if there is no room.
  /// Datagrams are taken whole.
  virtual std::size_t send(Bytes messages) = 0;
  /// What has arrived, valid until the next call. With datagrams, each piece is whole messages.
  virtual std::span<const Bytes> receive(ReadLimit limit) = 0;
  virtual void wait(Await what, Seconds timeout) = 0;

  /// The same as send() for bytes of a file, which are not copied. Only if it `can_discard`.
  virtual std::size_t send_from(int /*file*/, std::size_t /*offset*/, std::size_t /*size*/) {
    return 0;
  }

  /// A stream's reader sees ended() once it has all that was sent before finish_sending().
  virtual void finish_sending() {}
  [[nodiscard]] virtual bool ended() const { return false; }

  [[nodiscard]] virtual ChannelCounters counters() const = 0;

  /// What a reliable channel has seen through, since it was opened.
  struct Completions {
    /// Messages that it took, and that have neither been acknowledged nor failed.
    std::uint64_t pending = 0;
    std::uint64_t acknowledged = 0;
    /// Found in the window's payload, with --verify.
    std::uint64_t corrupt_bytes = 0;
  };
  [[nodiscard]] virtual Completions completions() const { return {}; }

  /// The only descriptor that its thread needs, if there is such a one.
  [[nodiscard]] virtual std::optional<int> descriptor() const { return std::nullopt; }

  /// A datagram channel can show that its peer lives, for when a flood starves the control
  /// connection. greet() sends the cookie; heard_peer() tells if anything came since its last call.
  virtual void greet() {}
  virtual bool heard_peer() { return false; }
  /// Why the link has failed, if it has. The run is then cut short, and keeps its counts.
  [[nodiscard]] virtual const char* fault() const { return nullptr; }
  virtual Glance glance() { return {}; }
  /// In an outage: it is to find out soon when the path is back, for as long as `patience`.
  virtual void hurry(Seconds /*patience*/) {}
  /// Once its thread has finished: what it still holds is to load the link no longer.
  virtual void drop_unsent() {}
};

using Channels = std::vector<std::unique_ptr<DataChannel>>;

/// The two addresses of the control connection, as one end sees them. Data takes the same path.
struct Ends {
  host::Address local;
  host::Address peer;
};

/// How long an end waits for the other while a run is being set up.
inline constexpr Seconds setup_timeout{4};
/// How long a port's link may take to come up, and an end to open its device, that included.
inline constexpr Seconds link_timeout{12};
inline constexpr Seconds device_timeout{25};
inline constexpr Seconds accept_slice{0.002};

class SharedPort;

/// What a transport is told of one end of one run. The references outlive the endpoint.
struct EndSetup {
  /// At the server it is a client's word, which has passed check_plan().
  const Plan& plan;
  Side side;
  /// In the order of Plan::lanes().
  std::vector<ChannelSetup> lanes;
  Ends ends;
  /// From this end's own user.
  const DeviceOptions& device;
  /// Both ends are in this process.
  bool own_peer = false;
  std::optional<PortRange> data_ports;
  /// The server's own port, which takes the data unless there are `data_ports`.
  SharedPort* shared_port = nullptr;
};

inline constexpr std::size_t max_address_bytes = 1024;

/// One end of one run, which holds what its lanes share and outlives their channels. The server's
/// is opened first. Then the two swap addresses, and both connect, before any data flows.
class Endpoint {
 public:
  virtual ~Endpoint() = default;

  /// For each lane, what the other end needs to know, such as a port: text of at most
  /// max_address_bytes, in the transport's own form.
  [[nodiscard]] virtual std::vector<std::string> addresses() const = 0;
  /// At the client, before the swap. It may block for link_timeout, and calls `check` as below.
  virtual void await_link(const std::function<void()>& /*check*/) const {}
  /// `peer` has an address for each lane, but may say anything. It may block for setup_timeout, and
  /// then calls `check` every accept_slice, which throws if the other end has gone.
  virtual Channels connect(std::span<const std::string> peer,
                           const std::function<void()>& check) = 0;

  /// Of its device. Sockets have none of their own: the route tells.
  [[nodiscard]] virtual std::optional<int> numa_node() const { return std::nullopt; }
  /// The device's counters, now. The coordinating thread asks before the run, as the window
  /// begins, and after the run.
  [[nodiscard]] virtual NamedCounts drops() const { return {}; }
  /// Its port's counters, asked before and after the run; nothing if it has no port.
  [[nodiscard]] virtual std::optional<PortTraffic> traffic() const { return std::nullopt; }
  /// Returns once its counters show all that has happened so far.
  virtual void await_counters() const {}
  /// What this end used for a flow, asked after the run. Both ends use the keys of
  /// LinkKind::client; the server's get their prefix as they join the run's parameters.
  [[nodiscard]] virtual Fields parameters(std::size_t /*flow*/) const { return {}; }
};

struct TransportTraits {
  /// Messages keep their bounds and have sequence numbers. Otherwise it is a reliable stream.
  bool datagrams = false;
  /// Messages that are lost only if the link fails. The engine gives and gets only their
  /// MessageHeaders; the payload stays in the channel's own memory, and the channel verifies it.
  bool reliable = false;
  /// It goes through the kernel's sockets, and so along the control connection's route.
  bool sockets = true;
  /// Weir writes each datagram as an Ethernet frame itself.
  bool frames = false;
  /// The traffic crosses a network interface.
  bool uses_network = true;
  bool can_offload = false;
  /// It can leave out the receiver's copy, and the sender's.
  bool can_discard = false;
  /// Its flows have Flow::queues.
  bool has_queue_pairs = false;
  std::size_t max_size = 0;
  /// For throughput. Without it, a datagram fills the path's MTU.
  std::optional<std::size_t> default_size;
  /// The most messages in a batch, unless the user says otherwise.
  std::size_t default_batch = 64;
  /// In the order in which they are blamed for loss.
  std::span<const DropCounter> drop_counters;

  [[nodiscard]] std::size_t min_size() const {
    return datagrams && !reliable ? sizeof(MessageHeader) : 1;
  }
  [[nodiscard]] bool is_udp() const { return datagrams && (sockets || frames); }
};

class Transport {
 public:
  Transport(std::string_view name, const TransportTraits& traits) : name_(name), traits_(traits) {}
  virtual ~Transport() = default;

  [[nodiscard]] std::string_view name() const { return name_; }
  [[nodiscard]] const TransportTraits& traits() const { return traits_; }

  /// The last word on a flow's defaults, at the client. Like check(), it touches no device.
  virtual void complete(Flow& /*flow*/, const LinkOptions& /*options*/) const {}
  /// Throws InputError for a flow that it cannot carry. Both ends ask.
  virtual void check(const Flow& /*flow*/) const {}
  /// The most that the server's channel of one of the flow's lanes allocates. A device's own rings
  /// are left out: one run at a time has them, and DPDK's come from a pool of their own.
  [[nodiscard]] virtual std::uint64_t bytes_at_server(const Plan& plan, const Flow& flow,
                                                      const ChannelSetup& lane) const = 0;

  /// Throws InputError or MeasureError unless there is such a device, though it may be down. A
  /// server asks as it starts.
  virtual void check_device(const DeviceOptions& /*device*/) const {}
  /// Throws InputError or MeasureError. Several runs may be open at once, on different threads.
  [[nodiscard]] virtual std::unique_ptr<Endpoint> open(const EndSetup& setup) const = 0;

 private:
  std::string_view name_;
  TransportTraits traits_;
};

const Transport& tcp_transport();
const Transport& udp_transport();
const Transport& unix_transport();

/// Those that are part of the library. The others are plug-ins.
std::span<const Transport* const> socket_transports();
/// Ignores letter case, and loads a plug-in if need be. Throws InputError for an unknown name, and
/// MeasureError for a plug-in that cannot be loaded.
const Transport& find_transport(std::string_view name);

}  // namespace weir::link

/// What a transport's plug-in defines.
extern "C" const weir::link::Transport* weir_transport();
