/// From what the ranks say of themselves to the hosts of the fleet and the network among them.
/// Pure.
#pragma once

#include <span>

#include <weir/fleet.hpp>

#include "fleet/job/messages.hpp"
#include "fleet/job/schedule.hpp"

namespace weir::fleet {

struct Station {
  std::size_t rank = 0;
  /// No two are the same.
  std::string name;
  /// The place of the first station on the same machine.
  std::size_t machine = 0;
  Attachment attachment;
  /// Where it listens, once it does.
  std::uint16_t port = 0;
  /// Why no pair with it can be measured, if so.
  std::string fault;
};

struct Muster {
  /// The first rank of each host: more would only compete for its link. If all ranks are on one
  /// host, each of them, on loopback.
  std::vector<Station> stations;
  bool one_host = false;
  Schedule schedule;
  /// What was chosen for the user, in whole sentences.
  std::vector<std::string> notes;
};

/// `hellos` are in the order of the ranks. Throws the first of their problems, and InputError if
/// they make no fleet.
Muster muster(std::span<const Hello> hellos, const FleetOptions& options);

}  // namespace weir::fleet
