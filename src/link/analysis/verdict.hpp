/// What limited a throughput run.
#pragma once

#include "link/analysis/conditions.hpp"
#include "link/analysis/drops.hpp"

namespace weir::link {

/// The receiving, which took `window`, was over 1% slower than the sending.
bool lagged(const FlowTotals& totals, Seconds window);

/// `held_rate` is whether a paced flow reached its rate. `causes` is empty for a stream.
LinkVerdict find_limit(const Flow& flow, const FlowTotals& totals, std::span<const Cause> causes,
                       Seconds window, bool held_rate);

}  // namespace weir::link
