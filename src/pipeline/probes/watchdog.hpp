/// Decides when a stall report is due: on a signal, or when something has stood still too long.
#pragma once

#include <csignal>
#include <deque>
#include <optional>

#include "pipeline/probes/registry.hpp"
#include "pipeline/stall.hpp"

namespace weir::probes {

/// Looks twice, a moment apart.
pipeline::Stall look_for_stall(ProbeRegistry& registry);

class Watchdog {
 public:
  /// Either may be 0, for none. Throws InputError if the signal cannot be caught. The signal's
  /// former handler is put back when the last watchdog on it goes.
  Watchdog(ProbeRegistry& registry, Seconds patience, int signal);
  ~Watchdog();
  Watchdog(const Watchdog&) = delete;
  Watchdog& operator=(const Watchdog&) = delete;

  /// Call it often. A stall is given once, however long it lasts.
  std::optional<pipeline::Stall> poll();

 private:
  ProbeRegistry& registry_;
  Seconds patience_;
  int signal_;
  unsigned signals_seen_ = 0;
  /// They go back just over `patience_`.
  std::deque<pipeline::Reading> readings_;
  std::chrono::steady_clock::time_point next_look_;
  pipeline::Stall latest_;
};

}  // namespace weir::probes
