/// Which suspects their checks have confirmed, what to measure for the others, and the verdict.
#pragma once

#include "fleet/verdict/suspects.hpp"

namespace weir::fleet::verdict {

/// The suspects that stand, with `is_confirmed` set.
std::vector<Suspect> confirm_suspects(const CellScores& scores);

/// Senders and receivers for the pass of this number; none if all are confirmed. The most that one
/// host is in grows no faster than the fleet.
std::vector<HostPair> plan_checks(const CellScores& scores, const std::vector<Suspect>& suspects,
                                  std::uint32_t pass);

/// Sets the summary's `verdict`, and adds notes on how the fleet is built.
void write_verdict(Run& summary, const CellScores& scores, std::vector<Suspect> suspects);

/// "a", "a and b", "a, b, c and 12 more".
std::string list_of(const std::vector<std::string>& names);

}  // namespace weir::fleet::verdict
