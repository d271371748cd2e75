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
  std::vector<Progress> advance(Seconds elapsed, const LaneThreads& threads) {
    std::vector<Progress> all;
    for (std::size_t index = 0; index < plan_.flows.size(); ++index) {
      const Flow& flow = plan_.flows[index];
      Reading now{elapsed, threads.gauge(index)};
      if (flow.role != Role::ping_pong && flow.counter() == Side::server) {
        if (index >= server_.bytes.size()) continue;
        now = {server_.elapsed, {server_.bytes[index]}};
      }
      const Reading before = std::exchange(previous_[index], now);
      const double seconds = (now.time - before.time).count();
      if (seconds <= 0) continue;  // No news is not a rate of zero.

      const auto bytes = static_cast<double>(now.gauge.bytes - before.gauge.bytes);
      const double messages = bytes / static_cast<double>(flow.size);
      Progress& progress = all.emplace_back(Progress{elapsed,
                                                     elapsed < flow.warmup,
                                                     flow.label(),
                                                     {8 * bytes / seconds},
                                                     {messages / seconds}});
      if (flow.role == Role::ping_pong && messages > 0) {
        progress.mean_round_trip =
            Clock::get().seconds(now.gauge.round_trip_time - before.gauge.round_trip_time) /
            messages;
      }
    }
    return all;
  }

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
