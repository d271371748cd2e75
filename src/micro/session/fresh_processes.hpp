/// After a round's cases have all had their watch, the worker starts the program again, several
/// times, and each of those processes goes through the cases once more. So a case's visits are
/// spread over the suite's time, and it finds what the cases before it have left.
#pragma once

#include <functional>
#include <span>
#include <string>

#include "micro/engine/visits.hpp"
#include "micro/session/round.hpp"

namespace weir::micro {

/// One measurement of the round, as the worker made it.
struct FirstVisit {
  std::size_t index = 0;
  VisitPlan plan;
  /// Until it is shown.
  Run run;
};

struct VisitSetting {
  const Round& round;
  const Options& options;
  /// How long the program takes to get to its first case.
  Seconds start_up{};
  /// Called before each process, with its number from 2. It may end the program.
  std::function<void(std::size_t)> on_process;
};

/// Restates the run of each that has a plan, and time for visits. Returns what kept the program
/// from being started again, if anything did.
std::string visit_fresh_processes(std::span<FirstVisit> firsts, const VisitSetting& setting);

}  // namespace weir::micro
