/// Which of its addresses each host measures on. Pure.
#pragma once

#include "fleet/job/job_plan.hpp"

namespace weir::fleet {

/// Gives each participant an address, or a fault. Returns a note if there was a choice of networks.
/// Throws InputError unless two have an address.
std::string choose_network(JobPlan& fleet, std::span<const RankInfo> infos,
                           const FleetOptions& options);

}  // namespace weir::fleet
