/// The measuring threads: one for each lane at each end, in one of seven parts.
#pragma once

#include <atomic>

#include "link/engine/gauges.hpp"
#include "link/logs.hpp"
#include "link/plan.hpp"
#include "link/transports/transport.hpp"

namespace weir::link {

/// From the end's coordinating thread to a loop. It is rarely written, and often read.
struct alignas(64) Orders {
  static constexpr std::int64_t unknown = -1;

  /// End the window now, in good order.
  std::atomic<bool> stop = false;
  /// Leave at once.
  std::atomic<bool> abort = false;
  /// Send nothing for now.
  std::atomic<bool> hold = false;
  /// How many messages the other end sent in its window, once it has finished.
  std::atomic<std::int64_t> expected = unknown;
};

/// Thrown in a loop that has been told to leave.
struct LeaveNow : std::exception {};

struct Assignment {
  const Plan& plan;
  Lane lane;
  Seat seat;
  bool datagrams;
  std::uint32_t tag;
  DataChannel& channel;
  const Orders& orders;
  Gauges& gauges;
  /// The most round trips to keep one by one.
  std::uint64_t sample_room;
  /// Of the payload that it sends.
  Placement place;
  /// See TransportTraits::reliable, and Flow::is_one_sided().
  bool reliable = false;
  bool one_sided = false;

  [[nodiscard]] const Flow& flow() const { return *lane.flow; }
  [[nodiscard]] bool may_spin() const { return seat.may_spin(); }
  [[nodiscard]] bool told_to_stop() const { return orders.stop.load(std::memory_order_relaxed); }
  void check_abort() const {
    if (orders.abort.load(std::memory_order_relaxed)) throw LeaveNow{};
  }
  /// Times one way are taken on one stream, since each has its own clock.
  [[nodiscard]] DelayGauge* one_way_gauge() const {
    return lane.stream == 0 && !reliable ? &gauges.delays : nullptr;
  }
};

/// A part is built on its own thread before the run starts, so that its memory is near its core and
/// no allocation falls into the window.
class LaneLoop {
 public:
  virtual ~LaneLoop() = default;
  /// What it must do with the other end's loop, which is then running, before the run starts.
  virtual void open() {}
  /// `start` is the same for all loops of a flow at one end.
  virtual void run(Instant start) = 0;
  /// What it has observed, even if run() has thrown.
  virtual LaneLog take_log() { return {}; }
};

std::unique_ptr<LaneLoop> make_sender(const Assignment& assignment);
std::unique_ptr<LaneLoop> make_receiver(const Assignment& assignment);
std::unique_ptr<LaneLoop> make_pinger(const Assignment& assignment);
std::unique_ptr<LaneLoop> make_echoer(const Assignment& assignment);
/// For a ConnectionPool.
std::unique_ptr<LaneLoop> make_requester(const Assignment& assignment);
std::unique_ptr<LaneLoop> make_responder(const Assignment& assignment);

}  // namespace weir::link
