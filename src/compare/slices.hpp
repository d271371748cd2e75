/// How two suites are to take turns in a case, and what their slices then show. Pure functions.
#pragma once

#include "compare/source.hpp"
#include "micro/paired/orders.hpp"

namespace weir::compare {

/// The orders for one pair of processes, but for their names. `known` is what each side has told
/// of the case so far. Both get the same iterations, unless the case fixes its own.
std::vector<micro::SideOrder> plan_turns(const Both<micro::SideAnswer>& known,
                                         Seconds measuring_time, std::size_t leader);

/// Sets the times of `pair`, its ratio with outliers and its noise, from at least one slice a side,
/// which took `measuring_time`. `pair.waits` says which time tells an outlier.
void weigh_slices(const Both<micro::SideAnswer>& known,
                  const Both<std::vector<micro::SliceTimes>>& slices, Seconds measuring_time,
                  PairResult& pair);

}  // namespace weir::compare
