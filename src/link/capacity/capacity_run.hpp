/// From a finished search to a capacity run. A pure function.
#pragma once

#include <weir/run.hpp>

#include "link/capacity/search.hpp"

namespace weir::link {

/// `trial` is the run of any one trial, for its settings. `latency` was taken at the low bound.
Run analyse_capacity(const SearchGoal& goal, const SearchResult& search, const Run& trial,
                     const std::optional<Run>& latency);

}  // namespace weir::link
