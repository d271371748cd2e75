#include "fleet/kind/keys.hpp"

namespace weir::fleet {

const FleetKind& fleet_kind() {
  static const FleetKind keys;
  return keys;
}

}  // namespace weir::fleet
