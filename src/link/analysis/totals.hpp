/// The logs of a flow's lanes, added up.
#pragma once

#include <optional>

#include "link/record.hpp"

namespace weir::link {

/// The threads of one end.
struct EndTotals {
  /// Whether any window began. The rest means nothing without that.
  bool began = false;
  /// From the first start of a window to the last end.
  Seconds span{};
  /// From the first start of a window to the last start.
  Seconds stagger{};
  /// Of one core, all threads together.
  double cpu_percent = 0;
  /// The busiest thread's share of time with work to do. Polling in vain is not work.
  double busy_percent = 0;
  /// The mean share of time that a thread waited for room to send.
  double blocked_percent = 0;
  Seconds longest_stall{};
  /// The most threads on one of its cores.
  std::uint64_t sharers = 1;
  /// The least that a socket was granted.
  std::optional<std::uint64_t> buffer;

  /// Even its busiest thread waited for more than half of the time.
  [[nodiscard]] bool mostly_waited() const { return busy_percent < 50; }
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
  /// Bytes received a second while every stream was in its window. Only for a whole flow.
  std::optional<double> steady_rate;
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
  std::optional<Count> refused;
  /// As ChannelCounters::datagrams_in_buffer, for the sender with the most.
  std::uint64_t sent_in_buffer = 0;

  /// Bytes of the window that had crossed before its first could be read, behind a lost segment.
  std::uint64_t early_bytes = 0;
  std::optional<std::uint64_t> retransmits;
  /// Means over the streams.
  std::optional<double> window_limited_percent;
  std::optional<double> buffer_limited_percent;

  [[nodiscard]] std::uint64_t lost() const { return less(sent.messages, received.messages); }
  [[nodiscard]] std::uint64_t lost_in_warmup() const {
    return less(sent.warmup_messages, received.warmup_messages);
  }
  /// `a - b`, but not below zero.
  static std::uint64_t less(std::uint64_t a, std::uint64_t b) { return a > b ? a - b : 0; }
};

/// A rate or a count that is off by less than this share is taken as right.
inline constexpr double negligible_share = 0.01;
/// A sender that waited for room this much had time to spare, so it was not the limit.
inline constexpr double held_back_percent = 15;

inline bool is_held_back(const FlowTotals& totals) {
  return totals.sender.blocked_percent >= held_back_percent;
}

/// All streams of the flow, or one of them.
FlowTotals add_up(const Record& record, std::size_t flow_index,
                  std::optional<std::uint64_t> stream = {});

}  // namespace weir::link
