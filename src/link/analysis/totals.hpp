/// The logs of a flow's lanes, added up.
#pragma once

#include <optional>

#include "link/record.hpp"

namespace weir::link {

/// The threads of one end.
struct EndTotals {
  /// Whether any window began. The rest means nothing without that.
  bool began = false;
  /// From the first start of a window to the last end. For a paced sender, `span` is the mean
  /// window.
  Seconds extent{};
  Seconds span{};
  /// From the first start of a window to the last start.
  Seconds stagger{};
  /// Of one core, all threads together.
  double cpu_percent = 0;
  /// The busiest thread's share of time with work to do. Polling in vain is not work.
  double busy_percent = 0;
  /// The mean share of time that a thread waited for room to send.
  double blocked_percent = 0;
  /// The same for its core.
  double queued_percent = 0;
  Seconds longest_stall{};
  /// The most threads on one of its cores.
  std::uint64_t sharers = 1;
  /// The least that a socket was granted, and the most.
  std::optional<std::uint64_t> buffer;
  std::uint64_t largest_buffer = 0;

  /// Even its busiest thread waited for more than half of the time.
  [[nodiscard]] bool mostly_waited() const { return busy_percent < 50; }
};

/// The kernel's account of a flow's senders, over its window.
struct TcpTotals {
  std::string congestion;
  std::uint64_t mss = 0;
  std::uint64_t segments = 0;
  std::uint64_t retransmits = 0;
  std::uint64_t spurious = 0;
  std::uint64_t reorderings = 0;
  /// Segments that the receiver's socket dropped, and had not had before.
  std::uint64_t receiver_drops = 0;
  /// The share of segments that were lost, with the warm-up's if the window lost none.
  double loss = 0;
  std::uint64_t peer_window = 0;
  /// Means over the streams.
  double window_limited_percent = 0;
  double buffer_limited_percent = 0;
  /// Of the smoothed round trip over time: its median, and its 90th percentile.
  Seconds round_trip{};
  Seconds high_round_trip{};
  Seconds least_round_trip{};
};

/// The sender is the end that drives the flow.
struct FlowTotals {
  std::uint64_t streams = 0;
  /// The lanes that were added up.
  std::vector<std::size_t> lanes;
  Departures sent;
  Arrivals received;
  EndTotals sender;
  EndTotals receiver;
  /// The window's length, if the receiver's clock set it. What was sent is then what arrived in it,
  /// and what was missing among that.
  std::optional<Seconds> clock_window;
  /// A slow receiver of these datagrams holds the sender back, and loses none.
  bool back_pressure = false;
  /// The last message of every stream arrived.
  bool saw_tail = true;
  /// A sequence number arrived that was never sent.
  bool saw_impossible = false;

  /// Over the whole run, and over the window; in datagrams.
  struct Count {
    std::uint64_t in_run = 0;
    std::uint64_t in_window = 0;
  };
  std::optional<Count> overflows;
  /// As the sockets counted those, over the whole run.
  std::uint64_t overflowed_buffers = 0;
  std::optional<Count> refused;
  /// As ChannelCounters::datagrams_in_buffer, for the sender with the most.
  std::uint64_t sent_in_buffer = 0;

  /// Absent with MPTCP on several paths, of which the kernel tells only the first.
  std::optional<TcpTotals> tcp;
  /// The fewest of any stream, if all have agreed on MPTCP.
  std::optional<std::uint64_t> subflows;

  [[nodiscard]] std::uint64_t lost() const { return less(sent.messages, received.messages); }
  [[nodiscard]] std::uint64_t lost_in_warmup() const {
    return less(sent.warmup_messages, received.warmup_messages);
  }
};

/// A rate or a count that is off by less than this share is taken as right.
inline constexpr double negligible_share = 0.01;
/// A sender that waited for room this much had time to spare, so it was not the limit.
inline constexpr double held_back_percent = 15;

inline bool is_held_back(const FlowTotals& totals) {
  return totals.sender.blocked_percent >= held_back_percent;
}

/// Whether a receiver that took `taken`, for what was sent in `due`, shows that the link fell
/// behind. It may itself have read the last message late: by a wait, and by a stall both in that
/// and in the read.
inline bool outlasts(Seconds taken, Seconds due, Seconds longest_stall) {
  return taken > due * (1 + negligible_share) + longest_wait + 2 * longest_stall;
}

/// All streams of the flow, or one of them.
FlowTotals add_up(const Record& record, std::size_t flow_index,
                  std::optional<std::uint64_t> stream = {});

}  // namespace weir::link
