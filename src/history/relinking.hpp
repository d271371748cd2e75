/// Links both sides anew before each pair, so that the spread of the pairs, and with it the
/// interval, holds what code layout does to a case.
#pragma once

#include "compare/source.hpp"
#include "history/links.hpp"

namespace weir::history {

/// When it goes, the files are again as they were built. `options` must outlive it.
std::unique_ptr<compare::PairSource> relinking(std::unique_ptr<compare::PairSource> source,
                                               compare::Both<std::vector<NotedLink>> links,
                                               const CompareOptions& options);

}  // namespace weir::history
