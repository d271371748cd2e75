/// How two suites are to take turns in a case, and what their slices then show. Pure functions.
#pragma once

#include "compare/source.hpp"
#include "micro/paired/orders.hpp"

namespace weir::compare {

/// The order for one pair of processes, but for its names. `known` is what each side has told of
/// the case so far.
micro::SideOrder plan_turns(const Both<micro::SideAnswer>& known, const PairRequest& request);

/// Whether that order leaves a side less than a watch, and the case would take more.
bool is_brief(const Both<micro::SideAnswer>& known, const micro::SideOrder& order);

/// Sets the times of `pair`, from at least one slice a side. `pair.waits` says which time is
/// steady.
void weigh_slices(const Both<micro::SideAnswer>& known,
                  const Both<std::vector<micro::SliceTimes>>& slices, PairResult& pair);

}  // namespace weir::compare
