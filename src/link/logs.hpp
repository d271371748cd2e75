/// What the ends observed, as plain data. The analysis turns it into runs.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <weir/clock.hpp>
#include <weir/histogram.hpp>
#include <weir/value.hpp>

#include "link/moment.hpp"

namespace weir::link {

/// No thread waits longer than this at a time, so it hears orders, and any longer gap is a stall.
inline constexpr Seconds longest_wait{0.01};

/// How one thread spent its measured window.
struct WindowTimes {
  /// On this end's clock, from the start of the run. For a receiver: its first and last arrival.
  Seconds start{};
  Seconds end{};
  /// The stretch of time that the next three are parts of.
  Seconds watched{};
  Seconds cpu{};
  /// With nothing to receive, or nothing due to be sent.
  Seconds idle{};
  /// With something to send, and no room for it.
  Seconds blocked{};
  /// The longest that the thread did not run when it should have.
  Seconds longest_stall{};
  /// Ready to run, while its core did other work. The times above include it.
  Seconds queued{};

  WEIR_WIRE_FIELDS(start, end, watched, cpu, idle, blocked, longest_stall, queued)
};

/// A reading of one of the TransportTraits::drop_counters.
struct NamedCount {
  std::string name;
  std::uint64_t count = 0;

  WEIR_WIRE_FIELDS(name, count)
};
using NamedCounts = std::vector<NamedCount>;

struct TcpCounters {
  TcpReading reading;
  std::string congestion;
  Seconds least_round_trip{};
  /// The payload of a full segment.
  std::uint64_t mss = 0;
  /// Retransmits that the receiver already had, and times that it saw segments out of order.
  std::uint64_t spurious = 0;
  std::uint64_t reorderings = 0;
  /// The largest that the receiver was seen to offer.
  std::uint64_t peer_window = 0;

  WEIR_WIRE_FIELDS(reading, congestion, least_round_trip, mss, spurious, reorderings, peer_window)
};

/// A channel's own counters since it was opened. What a transport cannot observe is absent.
struct ChannelCounters {
  std::optional<std::uint64_t> send_buffer;
  std::optional<std::uint64_t> receive_buffer;
  /// Buffers that found the receiving socket full. With offload, one holds many datagrams. TCP also
  /// counts the segments that it already had.
  std::optional<std::uint64_t> overflows;
  /// Datagrams that the sender's own kernel would not take. They count as sent, and lost.
  std::optional<std::uint64_t> refused;
  /// With offload: the datagrams in a typical buffer. 0 at a sender whose path refused offload.
  std::uint64_t datagrams_in_buffer = 1;
  std::optional<TcpCounters> tcp;
  /// Of a connection that has agreed on MPTCP.
  std::optional<std::uint64_t> subflows;
  NamedCounts drops;

  WEIR_WIRE_FIELDS(send_buffer, receive_buffer, overflows, refused, datagrams_in_buffer, tcp,
                   subflows, drops)
};

/// Messages of the measured window that reached a thread.
struct Arrivals {
  /// Each counted once.
  std::uint64_t messages = 0;
  std::uint64_t bytes = 0;
  std::uint64_t duplicates = 0;
  std::uint64_t reordered = 0;
  /// From behind the reordering horizon. These are not in `messages`.
  std::uint64_t too_late = 0;
  /// One past the highest sequence number.
  std::uint64_t next_sequence = 0;
  std::uint64_t corrupt_bytes = 0;
  std::uint64_t warmup_messages = 0;
  std::optional<Seconds> mean_jitter;
  std::optional<Seconds> last_jitter;

  WEIR_WIRE_FIELDS(messages, bytes, duplicates, reordered, too_late, next_sequence, corrupt_bytes,
                   warmup_messages, mean_jitter, last_jitter)
};

struct Departures {
  std::uint64_t messages = 0;
  std::uint64_t bytes = 0;
  std::uint64_t warmup_messages = 0;
  /// It was told to stop before it had reached its count or its time.
  bool stopped = false;
  /// How long a server sent nothing, since it heard nothing.
  Seconds held{};

  WEIR_WIRE_FIELDS(messages, bytes, warmup_messages, stopped, held)
};

/// These stay with the client.
struct RoundTrips {
  Histogram histogram;
  /// In ticks, in the order taken. They are whole only if there are as many as in the histogram.
  std::vector<std::int64_t> samples;
  /// How long after they were due the requests of a paced run left, added up.
  Seconds send_delay{};
  /// The run was given up, since a reliable link had failed.
  bool unanswered = false;
};

/// What kept a client from opening a connection.
enum class Shortage { none, descriptors, server_descriptors, ports };

/// Of a lane of a ConnectionPool.
struct PoolLog {
  /// The most callers that may wait at the server's listener.
  std::uint64_t listen_queue = 0;

  WEIR_WIRE_FIELDS(listen_queue)

  /// The rest stays with the client. For each connection, the window's requests that it carried.
  std::vector<std::uint64_t> answered;
  /// Requests of the window, and held connections; and the errno value of the last of either.
  std::uint64_t failed = 0;
  std::uint64_t broken = 0;
  int last_error = 0;
  Shortage shortage = Shortage::none;
  /// The part of the window in which that held up a request.
  Seconds time_short{};
  /// The lower of the two ends'.
  std::uint64_t descriptor_limit = 0;
  /// Paced: by how much the round trips grew, for each unit of time in the schedule.
  double lag = 0;
};

/// One lane, at one end.
struct LaneLog {
  /// Absent if the measured window never began here.
  std::optional<WindowTimes> activity;
  Departures sent;
  Arrivals received;
  ChannelCounters at_window_start;
  ChannelCounters at_window_end;
  /// After the last byte has been delivered.
  ChannelCounters at_close;
  /// The payload that arrived between the end's opening and closing moments.
  std::uint64_t clocked_bytes = 0;
  /// It was told to leave before it had ended by itself.
  bool was_cut = false;
  RoundTrips round_trips;
  PoolLog pool;

  WEIR_WIRE_FIELDS(activity, sent, received, at_window_start, at_window_end, at_close,
                   clocked_bytes, was_cut, pool)
};

/// Counters of dropped packets that other traffic shares.
struct HostDrops {
  std::optional<std::uint64_t> qdisc;
  std::optional<std::uint64_t> interface_transmit;
  std::optional<std::uint64_t> interface_receive;
  std::optional<std::uint64_t> interface_damaged;
  std::optional<std::uint64_t> protocol;
  /// From Endpoint::drops().
  NamedCounts device;

  WEIR_WIRE_FIELDS(qdisc, interface_transmit, interface_receive, interface_damaged, protocol,
                   device)
};

/// The own counters of the port that an end was to use. Other traffic moves them too.
struct PortTraffic {
  std::string name;
  /// They may be seconds behind, as some NICs' are.
  bool lags = false;
  std::uint64_t sent_packets = 0;
  std::uint64_t sent_bytes = 0;
  std::uint64_t received_packets = 0;
  std::uint64_t received_bytes = 0;
  /// For sockets: the peer is on the port's network; it is this very host; and the interface that
  /// the route to it takes instead, if any.
  bool faces_peer = false;
  bool peer_is_local = false;
  std::string detour;

  WEIR_WIRE_FIELDS(name, lags, sent_packets, sent_bytes, received_packets, received_bytes,
                   faces_peer, peer_is_local, detour)
};

struct EndLog {
  std::vector<LaneLog> lanes;
  HostDrops drops_at_start;
  HostDrops drops_at_window_start;
  HostDrops drops_at_close;
  /// From Endpoint::parameters(), for each flow.
  std::vector<Fields> parameters;
  /// Over the whole run, with its warm-up.
  std::optional<PortTraffic> port;
  /// By its CPU quota since the window began, summed over the cores.
  Seconds paused{};

  WEIR_WIRE_FIELDS(lanes, drops_at_start, drops_at_window_start, drops_at_close, parameters, port,
                   paused)
};

}  // namespace weir::link
