/// Sees one end through a run: starts and stops its threads, keeps in touch with the other end, and
/// reads the counters that no loop owns. It wakes ten times a second.
#pragma once

#include <algorithm>

#include "host/cpu_quota.hpp"
#include "link/control/connection.hpp"
#include "link/engine/lane_threads.hpp"
#include "link/session/rate_series.hpp"

namespace weir::link {

/// How long the other end may take to open its endpoint.
inline Seconds opening_time(const Plan& plan) {
  return plan.traits().frames ? device_timeout : control::silence_limit;
}

/// Throws MeasureError unless what the other end sent is a bounded address for each lane.
inline void check_addresses(std::span<const std::string> addresses, std::size_t lanes) {
  const auto too_long = [](const std::string& one) { return one.size() > max_address_bytes; };
  if (addresses.size() != lanes || std::ranges::any_of(addresses, too_long)) {
    throw MeasureError("the peer sent the wrong addresses for the streams");
  }
}

class Coordinator {
 public:
  struct Outcome {
    EndLog log;
    /// At the client only.
    control::FinalReport server;
    /// Why either end asked to stop early, if one did.
    std::string stop_reason;
  };

  /// Make it before any data flows. The run is cut short once its window has lasted `time_limit`.
  Coordinator(control::Connection& connection, const Plan& plan, Side side,
              const Endpoint& endpoint, LaneThreads& threads, Seconds time_limit);

  /// Call it on Start. The server returns when both ends have drained, and is then to send its
  /// FinalReport; the client returns with that report.
  Outcome run(const decltype(Watch::on_progress)& on_progress = {});

 private:
  struct Reading {
    Seconds time{};
    FlowGauge gauge;
  };

  [[nodiscard]] bool is_done() const;
  void read_messages();
  void check_threads();
  void announce_progress();
  void stop(const std::string& reason, bool tell_peer);
  void tick();
  void watch_peer();
  void visit_port();
  /// The rates since the last call, for the live line.
  std::vector<Progress> progress();
  [[nodiscard]] HostDrops host_drops() const;

  control::Connection& connection_;
  const Plan& plan_;
  Side side_;
  const Endpoint& endpoint_;
  LaneThreads& threads_;
  Seconds time_limit_;
  /// The other end's latest.
  control::Heartbeat heartbeat_;
  std::vector<Reading> last_shown_;
  std::vector<RateSeries> series_;
  Outcome outcome_;
  host::CpuQuota quota_;
  Seconds paused_before_window_{};

  std::optional<PortTraffic> port_at_visit_;
  Seconds elapsed_{};
  std::optional<Seconds> stopped_at_;
  int ticks_ = 0;
  /// In ticks, not by the clock, so that this end's own suspension is not held against the other.
  int ticks_without_message_ = 0;
  int ticks_without_life_ = 0;
  bool window_began_ = false;
  bool told_sent_ = false;
  bool told_drained_ = false;
  bool peer_finished_ = false;
};

}  // namespace weir::link
