/// Link measurements of one size that are each one of many at once. They capture no environment.
#pragma once

#include <weir/link.hpp>

#include "link/session/concurrent_runs.hpp"

namespace weir::link {

std::vector<Run> concurrent_throughput(const LinkOptions& options, const Watch& watch,
                                       const ConcurrentRuns& others);
std::vector<Run> concurrent_latency(const LatencyOptions& options, const Watch& watch,
                                    const ConcurrentRuns& others);

}  // namespace weir::link
