/// What a latency run gains from a ConnectionPool. Pure functions.
#pragma once

#include "link/analysis/conditions.hpp"

namespace weir::link {

/// Jain's index: 1 if all counts are equal, and 1 ÷ n if one of n has everything.
double fairness_of(std::span<const std::uint64_t> counts);

/// For a run that has its round trips, of which `trips` are the sums: adds the rates, the fairness,
/// the time line and the verdict, and makes the run invalid if it was not as asked.
void add_pool_figures(Run& run, const Record& record, const FlowTotals& totals,
                      const RoundTrips& trips);

}  // namespace weir::link
