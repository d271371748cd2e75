#include "fleet/kind/keys.hpp"

namespace weir::fleet {

FleetKind::FleetKind() : Kind("fleet") {
  for (std::size_t at = 0; at < pattern_names.size(); ++at) {
    pattern.traits.words.emplace_back(at, pattern_names.at(at));
  }
  measure.traits.words = {{false, link::throughput_kind().name}, {true, link::latency_kind().name}};
  // A latency run has all those of a throughput run.
  for (const Key* key : link::latency_kind().parameters.all()) parameters.add(*key);
}

const FleetKind& fleet_kind() {
  static const FleetKind keys;
  return keys;
}

}  // namespace weir::fleet
