/// What an end reads ten times a second while a run goes on. The server sends its readings as it
/// takes them, so the client has them whatever ends the run.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include <weir/clock.hpp>

#include "link/wire_fields.hpp"

namespace weir::link {

inline constexpr int ticks_a_second = 10;
inline constexpr Seconds tick_time{1.0 / ticks_a_second};

inline std::int64_t nearest_tick(Seconds time) { return std::llround(time / tick_time); }

/// `a - b`, but not below zero.
inline std::uint64_t less(std::uint64_t a, std::uint64_t b) { return a > b ? a - b : 0; }

/// Round trips; or times one way, which are off by the unknown difference between two clocks.
struct Delays {
  /// Since the start.
  Seconds sum{};
  std::uint64_t count = 0;
  /// Since the previous reading.
  std::optional<Seconds> least;
  std::optional<Seconds> most;

  WEIR_WIRE_FIELDS(sum, count, least, most)

  /// Widens the extremes to take in those of `other`.
  void cover(const Delays& other) {
    if (!least || (other.least && *other.least < *least)) least = other.least;
    most = std::max(most, other.most);
  }
};

/// The kernel's account of a sender's connections. Times are means over them, and the rest sums.
struct TcpReading {
  Seconds round_trip{};
  std::uint64_t window_bytes = 0;
  /// Since the start.
  std::uint64_t segments = 0;
  std::uint64_t retransmits = 0;
  Seconds window_limited{};
  Seconds buffer_limited{};

  WEIR_WIRE_FIELDS(round_trip, window_bytes, segments, retransmits, window_limited, buffer_limited)
};

/// One flow at one end, since the start of its warm-up.
struct FlowReading {
  /// Of payload.
  std::uint64_t received_bytes = 0;
  std::uint64_t sent_bytes = 0;
  /// Messages of the window that later ones have overtaken.
  std::uint64_t missing = 0;
  std::optional<Delays> delays;
  std::optional<TcpReading> tcp;

  WEIR_WIRE_FIELDS(received_bytes, sent_bytes, missing, delays, tcp)
};

enum class RunPart { warmup, window, after, last = after };

struct Moment {
  /// From the start of the window, on the clock of the end that took it.
  Seconds time{};
  /// Where the stretch that it ends lies. So the last moment of the warm-up opens the window.
  RunPart part = RunPart::warmup;
  std::vector<FlowReading> flows;

  WEIR_WIRE_FIELDS(time, part, flows)

  /// Takes the place of this moment, and of the stretch that it ends too.
  void extend_to(Moment later) {
    for (std::size_t flow = 0; flow < flows.size(); ++flow) {
      std::optional<Delays>& delays = later.flows[flow].delays;
      if (delays && flows[flow].delays) delays->cover(*flows[flow].delays);
    }
    *this = std::move(later);
  }
};

}  // namespace weir::link
