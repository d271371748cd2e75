/// Finds the MTU of a path that drops larger packets and sends no ICMP message about them.
#pragma once

#include <functional>

#include <weir/link.hpp>

#include "link/control/connection.hpp"

namespace weir::link {

/// The path is such a black hole. Runs pass it with an `mss` that fits.
class MtuError : public MeasureError {
 public:
  MtuError(std::uint64_t passing, std::uint64_t assumed, bool ipv6, Direction way);

  /// The largest IP packet that passes both ways.
  std::uint64_t mtu;
  std::uint64_t mss;
  /// The way in which larger ones vanish.
  Direction direction;

  /// Whether all of the plan's data goes the other way.
  [[nodiscard]] bool spares(const Plan& plan) const;
};

/// Opens another connection to the server, with that MSS. Several threads call it at once.
using Dial = std::function<control::Connection(std::uint64_t mss)>;

/// Whether a new connection carries segments of the size that `stuck` now assumes.
bool passes_full_segments(const control::Connection& stuck, const Dial& dial);

/// The largest IP packet that passes both ways, for a connection on which a long message has gone
/// unanswered. Nothing if full packets pass, or none do. It takes a few round trips and half a
/// second, four or five times.
std::optional<std::uint64_t> find_black_hole(const control::Connection& stuck, const Dial& dial);

}  // namespace weir::link
