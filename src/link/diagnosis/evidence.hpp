/// What the experiments of a diagnosis saw, as plain data. What was not tried is absent.
#pragma once

#include <algorithm>
#include <array>
#include <optional>
#include <string>
#include <vector>

#include <weir/link.hpp>

namespace weir::link::diagnosis {

/// What a load's own ends say that it waited for.
enum class Restraint { path, asked_rate, receiver_window, send_buffer, sender_cpu, receiver_cpu };

/// TCP in one direction, with requests beside it on a connection of their own.
struct LoadSeen {
  std::uint64_t streams = 1;
  /// These three are of the second half, when TCP has found its pace. The delay is what the load
  /// added to the round trip, at the highest level that it held.
  BitRate rate;
  std::optional<Seconds> round_trip;
  Seconds queue_delay{};
  /// These five are of all of it. The first is the highest mean from its start on. Unlike a later
  /// stretch, which can deliver what waited behind a loss, that is never above the link's rate.
  BitRate opening_rate;
  Seconds peak_queue_delay{};
  /// What the load typically added while it lost packets.
  Seconds delay_at_loss{};
  double segments = 0;
  double retransmits = 0;

  Restraint restraint = Restraint::path;
  /// Of the end that restrained it: its socket's buffer, and the use of its busiest thread.
  std::uint64_t buffer = 0;
  double busy_percent = 0;
  bool lacked_cores = false;

  [[nodiscard]] double retransmitted_share() const { return retransmits / std::max(segments, 1.0); }
};

/// Packets at a pace too low to fill any queue.
struct PacedSeen {
  BitRate rate;
  double sent = 0;
  /// On the way, and not at either end's socket.
  double lost = 0;
  /// Absent where UDP does not pass, and TCP stood in.
  std::optional<double> reordered;

  [[nodiscard]] double lost_share() const { return lost / std::max(sent, 1.0); }
  [[nodiscard]] double reordered_share() const {
    return reordered.value_or(0) / std::max(sent, 1.0);
  }
};

struct WaySeen {
  std::optional<LoadSeen> one_stream;
  std::optional<LoadSeen> many_streams;
  /// While the other direction was loaded too.
  std::optional<LoadSeen> duplex;
  std::optional<PacedSeen> paced;
  /// As the default of its host.
  bool sender_has_bbr = false;

  /// There must be one.
  [[nodiscard]] const LoadSeen& fastest() const {
    const LoadSeen* best = &one_stream.value();
    for (const std::optional<LoadSeen>* load : {&many_streams, &duplex}) {
      if (*load && (*load)->rate.per_second > best->rate.per_second) best = &**load;
    }
    return *best;
  }
};

struct Evidence {
  Seconds idle_round_trip{};
  std::uint64_t mtu = 0;
  /// The way in which larger packets vanished, with no ICMP message to say so.
  std::optional<Direction> black_hole;
  bool ipv6 = false;
  std::string client_interface;
  std::string server_interface;
  WaySeen forward;
  WaySeen reverse;

  [[nodiscard]] const WaySeen& way(Direction which) const {
    return which == Direction::reverse ? reverse : forward;
  }
  WaySeen& way(Direction which) { return which == Direction::reverse ? reverse : forward; }
  /// Of a segment, with TCP's timestamps.
  [[nodiscard]] std::uint64_t segment_payload() const { return mtu - ip_header() - 32; }
  [[nodiscard]] std::uint64_t ip_header() const { return ipv6 ? 40 : 20; }
};

inline constexpr std::array each_way{Direction::forward, Direction::reverse};

}  // namespace weir::link::diagnosis
