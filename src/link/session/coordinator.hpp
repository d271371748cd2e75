/// Sees one end through a run: starts and stops its threads, keeps in touch with the other end, and
/// reads the counters that no loop owns. It wakes ten times a second.
#pragma once

#include <algorithm>
#include <deque>

#include "host/cpu_quota.hpp"
#include "link/control/connection.hpp"
#include "link/engine/lane_threads.hpp"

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

/// The shared drop counters on the path to the peer, now.
HostDrops read_host_drops(const Ends& ends);
/// What a port counted between two readings.
std::optional<PortTraffic> growth(const std::optional<PortTraffic>& before,
                                  std::optional<PortTraffic> after);

/// What one end makes of a run as it goes.
class RunFollower {
 public:
  struct Condition {
    /// Nothing has been heard from the other end for control::silence_limit.
    bool peer_is_silent = false;
    bool is_stopping = false;
    /// A thread of this end still sends, or waits for replies; that of a load does not count.
    bool is_driving = false;
    /// What the kernel holds for the data sockets.
    std::uint64_t kernel_bytes = 0;
    /// Since anything was heard from the other end.
    Seconds silence{};
  };

  virtual ~RunFollower() = default;

  /// Gets this end's moments, and at the client the server's too.
  virtual void take(Side side, const Moment& moment) = 0;
  /// Asked ten times a second for a reason to cut the run short. It throws MeasureError to give the
  /// run up without the other end.
  virtual std::string review(const Condition& condition) = 0;
};

class Coordinator {
 public:
  struct Outcome {
    EndLog log;
    /// At the client only, and absent if the run broke off.
    std::optional<control::FinalReport> server;
    /// Why either end asked to stop early, or why the run broke off.
    std::string stop_reason;
  };

  /// Make it before any data flows. Of the limits, it holds the run to `seconds` and `silence`.
  Coordinator(control::Connection& connection, const Plan& plan, Side side,
              const Endpoint& endpoint, LaneThreads& threads, const ServerLimits& limits,
              RunFollower& follower);

  /// Call it on Start. The server returns when both ends have drained, and is then to send its
  /// FinalReport. The client returns with that report, or else with what it has by itself.
  Outcome run();

 private:
  void conduct();
  [[nodiscard]] bool is_done() const;
  [[nodiscard]] Seconds next_moment() const;
  void read_messages();
  void check_threads();
  void announce_progress();
  void stop(const std::string& reason, bool tell_peer);
  void take_moment();
  void open_window();
  void close_window();
  void cut_streams(bool only_by_clock);
  void tick();
  void send_heartbeat();
  void watch_peer();
  void visit_port();
  void complete_log();
  [[nodiscard]] HostDrops host_drops() const;

  control::Connection& connection_;
  const Plan& plan_;
  Side side_;
  const Endpoint& endpoint_;
  LaneThreads& threads_;
  ServerLimits limits_;
  RunFollower& follower_;
  Outcome outcome_;
  host::CpuQuota quota_;
  Seconds paused_before_window_{};
  std::optional<PortTraffic> port_at_visit_;

  /// From the start of the window.
  Seconds time_{};
  RunPart part_ = RunPart::warmup;
  std::optional<Seconds> stopped_at_;
  /// At the server: those that the client has not been sent.
  std::deque<Moment> untold_;
  std::uint64_t bytes_from_peer_ = 0;

  /// In ticks, not by the clock, so that this end's own suspension is not held against the other.
  int ticks_ = 0;
  int ticks_without_heartbeat_ = 0;
  int ticks_without_message_ = 0;
  int ticks_without_life_ = 0;
  int ticks_past_end_ = 0;
  bool has_enough_ = false;
  bool peer_has_enough_ = false;
  bool told_sent_ = false;
  bool told_drained_ = false;
  bool peer_finished_ = false;
};

}  // namespace weir::link
