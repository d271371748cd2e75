/// A fleet's options: their names, their checks, and what they mean for one pair.
#pragma once

#include <weir/fleet.hpp>

#include "core/arguments.hpp"
#include "fleet/kind/keys.hpp"

namespace weir::fleet {

/// All but those of the output.
void declare_fleet(Arguments& arguments, FleetOptions& options);

/// The options of a run with the server at `address`.
LatencyOptions pair_options(const FleetOptions& options, const std::string& address);

/// Throws InputError if a run with the server at `address` would be refused, and sends nothing.
void check_pair(const FleetOptions& options, const std::string& address);

/// The same for all that can be said before the other hosts are known.
void check_fleet(const FleetOptions& options);

/// Throws InputError unless this host has the memory to serve so many runs at once. That is settled
/// beforehand: a server that turned some away as they came would look like a faulty host.
void check_memory(const FleetOptions& options, std::uint64_t runs);

/// Text that differs if two ranks' figures would not compare. Devices and cores may differ.
std::string describe_traffic(const FleetOptions& options);

/// Which way the measured data goes. Round trips are one run, which goes the way of its load.
inline Direction direction_of(const FleetOptions& options) {
  const bool is_reversed = options.load && options.direction == Direction::reverse;
  return options.latency && !is_reversed ? Direction::forward : options.direction;
}

inline std::string kind_of(const FleetOptions& options) {
  return std::string{options.latency ? link::latency_kind().name : link::throughput_kind().name};
}

}  // namespace weir::fleet
