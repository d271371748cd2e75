/// Where the lost datagrams died.
#pragma once

#include <span>
#include <vector>

#include <weir/run.hpp>

#include "link/analysis/totals.hpp"

namespace weir::link {

struct Cause {
  DropCounter counter;
  /// What the counter saw.
  FlowTotals::Count counted;
  /// Its part of the window's loss.
  std::uint64_t drops = 0;
};

/// Shares `lost` out among the causes, in their order, and appends "unattributed" for the rest.
///
/// No counter can be read at the exact edge of the window. But whatever a counter saw beyond the
/// warm-up's whole loss must have fallen in the window, so that is given out first, and is exact
/// when the warm-up lost nothing or there is one cause. The readings at the edge settle what
/// remains.
std::vector<Cause> attribute(std::vector<Cause> causes, std::uint64_t lost,
                             std::uint64_t lost_in_warmup);

/// The causes that could be read, with their parts. Shared counters cannot be split among streams,
/// so they are left out unless `totals` is of the whole flow.
std::vector<Cause> find_causes(const Record& record, const Flow& flow, const FlowTotals& totals);

/// Adds `drops`, with the lists of those counters that other traffic shares, and of those that
/// count trouble which the link made good. The latter follow `causes`, and are no part of the loss.
void add_drops(Run& run, const Record& record, const Flow& flow, const FlowTotals& totals,
               std::span<const Cause> causes);

Fields drops_of(std::span<const Cause> causes);

}  // namespace weir::link
