/// Whether a run's traffic went through the ports that were asked for.
#pragma once

#include <weir/run.hpp>

#include "link/analysis/totals.hpp"

namespace weir::link {

/// Adds what each end's port counted, and makes the run invalid if the flow went round one.
void check_ports(Run& run, const Record& record, const Flow& flow, const FlowTotals& totals);

}  // namespace weir::link
