/// From what the ranks say of themselves to the hosts of the fleet and the network among them.
/// Pure.
#pragma once

#include <span>

#include "fleet/job/messages.hpp"
#include "fleet/job/schedule.hpp"
#include "fleet/kind/placement.hpp"

namespace weir::fleet {

/// A rank that measures.
struct Participant {
  std::size_t rank = 0;
  /// No two are the same.
  std::string name;
  /// The place of the first participant on the same machine.
  std::size_t machine = 0;
  HostAddress address;
  /// Where it listens, once it does.
  std::uint16_t port = 0;
  /// Why no pair with it can be measured, if so.
  std::string fault;
};

struct JobPlan {
  /// The first rank of each host: more would only compete for its link. If all ranks are on one
  /// host, each of them, on loopback.
  std::vector<Participant> participants;
  RankPlacement placement;
  PairSchedule schedule;
  /// What was chosen for the user, in whole sentences.
  std::vector<std::string> notes;
};

/// `infos` are in the order of the ranks. Throws the first of their problems, and InputError if
/// they make no fleet.
JobPlan plan_job(std::span<const RankInfo> infos, const FleetOptions& options);

}  // namespace weir::fleet
