/// Turns running totals into the rates of the last second, for the live line.
#pragma once

#include <vector>

#include "link/control/messages.hpp"
#include "link/engine/lane_threads.hpp"

namespace weir::link {

class LiveRates {
 public:
  explicit LiveRates(const Plan& plan) : plan_(plan), previous_(plan.flows.size()) {}

  /// Forward flows are counted at the server.
  void note(control::Heartbeat from_server) { server_ = std::move(from_server); }
  std::vector<Progress> advance(Seconds elapsed, const LaneThreads& threads);

 private:
  struct Reading {
    Seconds time{};
    FlowGauge gauge;
  };

  const Plan& plan_;
  control::Heartbeat server_;
  std::vector<Reading> previous_;
};

}  // namespace weir::link
