/// Which of its addresses each host measures on. Pure.
#pragma once

#include "fleet/job/muster.hpp"

namespace weir::fleet {

/// Gives each station an attachment, or a fault. Returns a note if there was a choice of networks.
/// Throws InputError unless two stations have an address.
std::string choose_network(Muster& fleet, std::span<const Hello> hellos,
                           const FleetOptions& options);

}  // namespace weir::fleet
