/// From the evidence to faults in words, each with its repair.
#pragma once

#include "link/diagnosis/evidence.hpp"
#include "link/diagnosis/kind/keys.hpp"

namespace weir::link::diagnosis {

struct Finding {
  PathFault cause{};
  Direction direction{};
  /// About how many times worse it makes the rate or the round trip.
  double harm = 1;
  std::string evidence;
  std::string repair;
  /// The shell command that the repair ends in, if it has one, and the end that it is for.
  std::string command;
  Side command_at{};
};

/// The worst first. It says only what the experiments that were finished can show.
std::vector<Finding> find_faults(const Evidence& evidence);

}  // namespace weir::link::diagnosis
