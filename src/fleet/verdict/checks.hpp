/// Decides which suspects their checks have confirmed, and what to measure for the others.
#pragma once

#include "fleet/verdict/suspects.hpp"

namespace weir::fleet::verdict {

/// The suspects that stand, with `is_confirmed` set.
std::vector<Suspect> confirm_suspects(const CellScores& scores);

/// Senders and receivers for the pass of this number; none if all are confirmed. The most that one
/// host is in grows no faster than the fleet.
std::vector<std::pair<Index, Index>> plan_checks(const CellScores& scores,
                                                 const std::vector<Suspect>& suspects,
                                                 std::uint32_t pass);

}  // namespace weir::fleet::verdict
