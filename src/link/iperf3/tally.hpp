/// What one end has counted of each stream, as plain data.
#pragma once

#include <optional>
#include <vector>

#include <weir/clock.hpp>

namespace weir::link::iperf3 {

/// The kernel's account of a connection that sends.
struct SenderState {
  std::uint64_t retransmits = 0;
  std::uint64_t reorderings = 0;
  /// Payload that the peer's kernel has acknowledged: in order, and with what waits behind a gap.
  std::uint64_t acknowledged = 0;
  std::uint64_t delivered = 0;
  /// Bytes.
  std::uint64_t congestion_window = 0;
  std::uint64_t peer_window = 0;
  std::uint64_t mtu = 0;
  /// Microseconds.
  std::uint64_t round_trip = 0;
  std::uint64_t round_trip_variation = 0;
};

/// Since the very start.
struct StreamTally {
  Seconds time{};
  std::uint64_t bytes = 0;
  /// At a receiver the highest number, so it includes those that are `lost`.
  std::uint64_t packets = 0;
  std::uint64_t lost = 0;
  std::uint64_t reordered = 0;
  std::optional<Seconds> jitter;
  std::optional<SenderState> tcp;
};

/// One for each lane.
using Tallies = std::vector<StreamTally>;

}  // namespace weir::link::iperf3
