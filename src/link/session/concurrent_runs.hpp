/// What a run must know when it is one of many that are taken at once.
#pragma once

#include <functional>

#include "link/plan.hpp"

namespace weir::link {

/// Who has a claim on the cores of one end's machine. Each count includes that end.
struct CoreClaims {
  /// Hosts that are namespaces or processes of that one machine, whether or not they measure now.
  std::uint64_t hosts = 1;
  /// Ends of runs there, and those of them that are on the same side as this one.
  std::uint64_t ends = 1;
  std::uint64_t alike = 1;

  WEIR_WIRE_FIELDS(hosts, ends, alike)
};

struct ConcurrentRuns {
  CoreClaims client;
  CoreClaims server;
  /// Called once the run is set up, and again until it gives true. It waits for at most that long.
  std::function<bool(Seconds)> may_start;
};

/// These measure at one size, and capture no environment.
std::vector<Run> concurrent_throughput(const LinkOptions& options, const Watch& watch,
                                       const ConcurrentRuns& others);
std::vector<Run> concurrent_latency(const LatencyOptions& options, const Watch& watch,
                                    const ConcurrentRuns& others);

}  // namespace weir::link
