/// A fleet's verdict as its summary stores it.
#pragma once

#include "fleet/verdict/suspects.hpp"

namespace weir::fleet::verdict {

/// Sets the summary's `verdict`, and adds notes on how the fleet is built.
void write_verdict(Run& summary, const CellScores& scores, std::vector<Suspect> suspects);

/// "a", "a and b", "a, b, c and 12 more".
std::string list_of(const std::vector<std::string>& names);

}  // namespace weir::fleet::verdict
