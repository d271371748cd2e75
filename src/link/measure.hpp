/// Link measurements of one size that are each one of many at once. They capture no environment.
#pragma once

#include <weir/link.hpp>

#include "link/session/company.hpp"

namespace weir::link {

std::vector<Run> throughput_in_company(const LinkOptions& options, const Watch& watch,
                                       const Company& company);
std::vector<Run> latency_in_company(const LatencyOptions& options, const Watch& watch,
                                    const Company& company);

}  // namespace weir::link
