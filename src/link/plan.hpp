/// A measurement with every default resolved. The client makes it; both ends carry it out.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <weir/server.hpp>

#include "link/wire_fields.hpp"

namespace weir::link {

/// Limits that no option raises.
inline constexpr std::uint64_t max_size = 16 << 20;
inline constexpr std::uint64_t max_streams = 128;
inline constexpr std::uint64_t max_connections = 1'000'000;
/// The kernel may have to hold a message for each connection.
inline constexpr std::uint64_t max_bytes_in_connections = 1 << 30;
inline constexpr std::uint64_t max_batch = 1024;
inline constexpr std::uint64_t max_burst = 1 << 20;
inline constexpr std::uint64_t max_count = std::uint64_t{1} << 53;
inline constexpr std::uint64_t max_socket_buffer = (1 << 30) - 1;
inline constexpr std::uint64_t max_bytes_in_batches = 256 << 20;
inline constexpr Seconds max_seconds{366 * 24 * 3600};
/// For a server whose clients are its own user's: the peer in a client's process, or a fleet's
/// rank.
inline constexpr ServerLimits widest_limits{.size = max_size,
                                            .streams = max_streams,
                                            .seconds = max_seconds,
                                            .clients = 1,
                                            .memory = UINT64_MAX,
                                            .connections = max_connections};
/// A UDP receiver that is off its core for 4 ms needs this at a million datagrams a second. The
/// kernel grants at most net.core.rmem_max.
inline constexpr int usual_udp_buffer = 4 << 20;
/// The kernel's own bounds.
inline constexpr std::uint64_t min_mss = 88;
inline constexpr std::uint64_t max_mss = 32767;
inline constexpr std::uint64_t max_dscp = 63;
inline constexpr double min_message_rate = 0.01;
inline constexpr double max_message_rate = 1e12;

enum class Side { client, server };
constexpr Side opposite(Side side) { return side == Side::client ? Side::server : Side::client; }

enum class Role { forward, reverse, ping_pong, last = ping_pong };

inline constexpr std::array<std::string_view, 5> operation_names{"write", "send", "read",
                                                                 "fetch-add", "compare-swap"};
inline constexpr std::uint64_t atomic_size = 8;
constexpr bool is_atomic(std::optional<Operation> operation) {
  return operation == Operation::fetch_add || operation == Operation::compare_swap;
}

/// How each stream of a flow uses its queue pairs.
struct Queues {
  Operation operation = Operation::write;
  std::uint64_t pairs = 1;
  std::uint64_t depth = 0;
  /// Left open, it is fitted to each end's device.
  std::optional<std::uint64_t> inline_size;
  std::optional<std::uint64_t> service_level;
  std::optional<std::uint64_t> traffic_class;
  bool rdma_cm = false;

  WEIR_WIRE_FIELDS(operation, pairs, depth, inline_size, service_level, traffic_class, rdma_cm)

  /// The payload comes to the end that asks.
  [[nodiscard]] bool pulls() const { return operation == Operation::read || is_atomic(operation); }
  [[nodiscard]] std::string_view operation_name() const {
    return operation_names.at(static_cast<std::size_t>(operation));
  }
};

/// The TCP connections of round trips, where the thread of each stream has a share of many.
struct ConnectionPool {
  /// Over all streams. Each has one request under way at most.
  std::uint64_t connections = 1;
  std::uint64_t reply_size = 0;
  /// Each request has a new one.
  bool reconnect = false;

  WEIR_WIRE_FIELDS(connections, reply_size, reconnect)
};

/// Traffic of one kind, over one or more streams.
struct Flow {
  Role role = Role::forward;
  std::uint64_t streams = 1;
  std::uint64_t size = 0;
  std::uint64_t batch = 1;
  /// Messages a second over all streams, if paced.
  std::optional<double> rate;
  std::uint64_t burst = 1;
  /// With neither a count nor a time, the flow is a load: it lasts as long as the others.
  std::optional<std::uint64_t> count;
  std::optional<Seconds> seconds;
  Seconds warmup{};
  bool offload = false;
  bool discard = false;
  bool verify = false;
  /// Only on a transport with queue pairs.
  std::optional<Queues> queues;
  bool zero_copy = false;
  /// Its window is a stretch of the receiver's clock, and what is still on the way at its end is
  /// dropped. Otherwise it is a range of messages, which the sender marks. Streams that share a
  /// slow link would bring such marks to the receiver seconds apart.
  bool by_clock = false;
  std::optional<ConnectionPool> pool;

  WEIR_WIRE_FIELDS(role, streams, size, batch, rate, burst, count, seconds, warmup, offload,
                   discard, verify, queues, zero_copy, by_clock, pool)

  /// How many times its rate fits the server's cap. Each end works that out with heed_cap().
  double headroom = std::numeric_limits<double>::infinity();

  [[nodiscard]] bool is_load() const { return !count && !seconds; }
  /// The side that starts the messages.
  [[nodiscard]] Side driver() const { return role == Role::reverse ? Side::server : Side::client; }
  /// The other end's processor takes no part, so the driver also counts what was delivered. Only
  /// that end can check what is written to it, so it is told of each write that must be verified.
  [[nodiscard]] bool is_one_sided() const {
    if (!queues || queues->operation == Operation::send) return false;
    return queues->pulls() || (role != Role::ping_pong && !verify);
  }
  /// The side that counts the arrivals of a flow that goes one way.
  [[nodiscard]] Side counter() const { return is_one_sided() ? driver() : opposite(driver()); }
  /// The side that sees its messages, or their replies, arrive.
  [[nodiscard]] Side witness() const { return role == Role::ping_pong ? driver() : counter(); }
  /// Of what its witness sees.
  [[nodiscard]] std::uint64_t arriving_size() const { return pool ? pool->reply_size : size; }
  [[nodiscard]] std::uint64_t largest_message() const { return std::max(size, arriving_size()); }
  [[nodiscard]] std::optional<BitRate> bit_rate() const {
    return rate ? std::optional{BitRate{*rate * 8 * static_cast<double>(size)}} : std::nullopt;
  }
  [[nodiscard]] std::string_view label() const;
};

/// Where one thread runs.
struct Seat {
  std::optional<int> cpu;
  /// Measuring threads on that core, this one included. Only a thread that is alone may spin.
  std::uint64_t sharers = 1;
  /// A CPU quota allows less than a core for each thread. Spinning would use it up, and the kernel
  /// would then stop them all. Or the caller wants no spinning.
  bool rationed = false;
  /// Nobody chose its cores, so it may be kept on the NUMA node of the network device.
  bool near_device = false;

  WEIR_WIRE_FIELDS(cpu, sharers, rationed, near_device)

  [[nodiscard]] bool may_spin() const { return sharers == 1 && !rationed; }
};

/// One stream of one flow: a channel between the ends, and a thread at each.
struct Lane {
  const Flow* flow;
  std::size_t flow_index;
  std::uint64_t stream;
};

/// What is set on the data sockets of both ends.
struct SocketChoices {
  std::string congestion;
  std::optional<std::uint64_t> dscp;
  std::optional<std::uint64_t> mss;
  bool mptcp = false;
  /// The group of the flows that go one way.
  std::string multicast;
  std::uint64_t ttl = 1;
  bool spreads_segments = false;

  WEIR_WIRE_FIELDS(congestion, dscp, mss, mptcp, multicast, ttl, spreads_segments)
};

struct TransportTraits;

struct Plan {
  std::string transport;
  std::vector<Flow> flows;
  std::optional<std::uint64_t> socket_buffer;
  /// One for each lane.
  std::vector<Seat> client_seats;
  std::vector<Seat> server_seats;
  /// How long the control connection took to answer. Waits for stragglers grow with it.
  Seconds round_trip{};
  Memory client_memory = Memory::host;
  Memory server_memory = Memory::host;
  SocketChoices sockets;
  /// NAT or a proxy stands between the ends, so the client's ports are not those that it knows.
  bool translated = false;
  /// The control connection's least, as TCP measured it.
  Seconds least_round_trip{};

  WEIR_WIRE_FIELDS(transport, flows, socket_buffer, client_seats, server_seats, round_trip,
                   client_memory, server_memory, sockets, translated, least_round_trip)

  [[nodiscard]] const TransportTraits& traits() const;
  /// Flow by flow. Everything that exists once for each lane is kept in this order.
  [[nodiscard]] std::vector<Lane> lanes() const;
  [[nodiscard]] const std::vector<Seat>& seats(Side side) const {
    return side == Side::client ? client_seats : server_seats;
  }
  [[nodiscard]] Memory memory(Side side) const {
    return side == Side::client ? client_memory : server_memory;
  }
};

/// Throws InputError, which names the option and the range.
void require_within(std::uint64_t value, std::uint64_t least, std::uint64_t most,
                    std::string_view option);
/// Throws InputError unless the engine can carry out the flow on that transport.
void check_flow(const Flow& flow, std::string_view transport);
/// Throws InputError unless the flow keeps within a server's --max-rate.
void check_rate_cap(const Flow& flow, BitRate cap);
/// Both for a whole plan, which may come from a stranger, and within a server's limits.
void check_plan(const Plan& plan, const ServerLimits& limits);
/// Keeps a sender that has fallen behind from passing the server's --max-rate as it catches up.
void heed_cap(Plan& plan, std::optional<BitRate> cap);

}  // namespace weir::link
