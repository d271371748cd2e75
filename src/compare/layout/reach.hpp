/// Finds out whether a case reaches anything that differs between two benchmark programs: code or
/// data of theirs or their libraries', apart from addresses; or a file that they read.
#pragma once

#include "compare/source.hpp"

namespace weir::compare::layout {

/// Each call runs that case alone on both sides, for a watch. `options` must outlast the result.
ReachFinder reach_finder(const Both<Argv>& commands, const CompareOptions& options);

}  // namespace weir::compare::layout
