/// One rank's part in a fleet's measurement, from its RankInfo to the end of the job.
#pragma once

#include <weir/fleet.hpp>

#include "fleet/job/messages.hpp"
#include "fleet/job/messenger.hpp"

namespace weir::fleet {

/// Rank 0 plans, gives the orders and records; the others follow. Throws as Fleet::measure() does.
FleetResult take_part(Messenger& messenger, const RankInfo& info, const FleetOptions& options,
                      const Watch& watch, Seconds timeout = Seconds{15});

}  // namespace weir::fleet
