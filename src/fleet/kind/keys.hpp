/// What a fleet's summary holds. docs/results.md explains each key.
#pragma once

#include "core/kind.hpp"

namespace weir::fleet {

struct FleetKind : Kind {
  FleetKind() : Kind("fleet") {}
};

const FleetKind& fleet_kind();

}  // namespace weir::fleet
