/// Rank 0 takes one turn: every pair is set up, then all start together, then all report.
#pragma once

#include "fleet/job/muster.hpp"
#include "fleet/job/roll.hpp"

namespace weir::fleet {

/// Each pair's "sender" connects to its "receiver", whichever way the data then goes. Returns a
/// report for each pair, in their order. A station that falls silent gets a fault. At most
/// `most_arriving` pairs are being set up with one server at a time.
std::vector<Report> take_turn(Roll& roll, std::span<Station> stations, const Turn& turn,
                              std::size_t most_arriving);

}  // namespace weir::fleet
