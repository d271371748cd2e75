/// What a rank finds out about itself before the job is planned.
#pragma once

#include <weir/fleet.hpp>

#include "fleet/job/messages.hpp"

namespace weir::fleet {

/// Bad options, and whatever else would keep this rank from measuring, become its `problem`.
Hello introduce(const FleetOptions& options, bool writes_result);
/// From a rank that has only a problem to tell.
Hello decline(const std::exception& error);

}  // namespace weir::fleet
