/// How a run went over time: its time line, its outages and its delays one way.
#pragma once

#include "link/analysis/totals.hpp"

namespace weir::link {

/// Those of the path. A gap that a stalled end left, or one that a load passed through, is none.
std::vector<Outage> find_outages(const Record& record, std::size_t flow, const FlowTotals& totals);
/// All of them, end to end.
Outage sum_of(std::span<const Outage> outages);

/// Adds `timeline`, `outages` with a note on them, and the delays.
void add_course(Run& run, const Record& record, std::size_t flow, std::span<const Outage> outages);

}  // namespace weir::link
