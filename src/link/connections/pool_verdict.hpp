/// What limited the requests of a pool. A pure function.
#pragma once

#include "link/analysis/conditions.hpp"

namespace weir::link {

/// One end's threads. The shares are of the window, each for the thread that had the most.
struct PoolEndLoad {
  double busy = 0;
  /// On its core, spinning included; and ready to run, but waiting for the core.
  double cpu = 0;
  double off_core = 0;
  Seconds longest_stall{};
  std::uint64_t sharers = 1;
  bool spins = true;
};

struct PoolEvidence {
  const Flow& flow;
  Seconds window{};
  /// Replies a second.
  double rate = 0;
  /// The mean time for which a request had a connection; and the longest round trip.
  Seconds in_use{};
  Seconds longest{};
  /// The least round trip of the path.
  Seconds path{};
  bool is_in_memory = false;
  Seconds outage{};
  PoolEndLoad client;
  PoolEndLoad server;

  /// Those that were opened; with --reconnect, the most that could be.
  std::uint64_t connections = 0;
  /// It kept the run from having as many connections as were asked for.
  Shortage shortage = Shortage::none;
  std::uint64_t descriptor_limit = 0;
  /// Over the whole run.
  std::uint64_t listen_drops = 0;
  std::uint64_t listen_queue = 0;
  /// The share of the requests whose connection was refused, or broke.
  double failed = 0;

  [[nodiscard]] bool held_rate() const {
    return flow.rate && rate >= (1 - negligible_share) * *flow.rate;
  }
};

LinkVerdict limit_of_pool(const PoolEvidence& seen);

}  // namespace weir::link
