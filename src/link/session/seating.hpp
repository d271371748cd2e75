/// Chooses the core of each measuring thread. A pure function of what the two ends report.
#pragma once

#include "link/session/concurrent_runs.hpp"

namespace weir::link {

struct CoreChoice {
  /// Best first.
  std::vector<int> usable;
  /// What the user asked for, if anything.
  std::optional<CpuList> asked;
  /// In cores.
  std::optional<double> quota;
};

struct Seating {
  std::vector<Seat> client;
  std::vector<Seat> server;
};

/// Seats `threads` at each end. On one machine, an end that was given no list gets cores that the
/// other does not use, as far as there are any. On separate machines it is left to the scheduler,
/// near its device.
Seating seat_threads(std::size_t threads, const CoreChoice& client, const CoreChoice& server,
                     bool same_machine);

/// Corrects one end's seats for the other runs on its machine. Each of those would choose the same
/// cores, so a thread stays pinned only if that was asked for.
void share_cores(std::vector<Seat>& seats, const CoreChoice& cores, const CoreClaims& claims,
                 bool same_machine);

}  // namespace weir::link
