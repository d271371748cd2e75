/// One rank's part in a fleet's measurement, from its Hello to its dismissal.
#pragma once

#include <weir/fleet.hpp>

#include "fleet/job/mailbox.hpp"
#include "fleet/job/messages.hpp"

namespace weir::fleet {

/// Rank 0 plans, gives the orders and records; the others follow. Throws as Fleet::measure() does.
FleetResult take_part(Mailbox& mailbox, const Hello& hello, const FleetOptions& options,
                      const Watch& watch, Seconds patience = Seconds{15});

}  // namespace weir::fleet
