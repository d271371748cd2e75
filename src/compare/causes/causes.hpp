/// Tells why cases are slower, by sampling each side in a pass of its own.
#pragma once

#include "compare/source.hpp"

namespace weir::compare::causes {

/// For each of these comparisons that is slower in time: adds its causes, or a note on why it has
/// none.
void add_causes(std::span<Run> runs, const Both<Argv>& commands, const CompareOptions& options);

}  // namespace weir::compare::causes
