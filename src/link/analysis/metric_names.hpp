/// Every metric that a link run can have, so that a plan's limits can be checked before it runs.
#pragma once

#include <string>
#include <vector>

namespace weir::link {

std::vector<std::string> throughput_metrics();
std::vector<std::string> latency_metrics();
std::vector<std::string> capacity_metrics();

}  // namespace weir::link
