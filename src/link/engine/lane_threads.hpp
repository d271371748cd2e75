/// The measuring threads of one end.
#pragma once

#include <atomic>
#include <deque>
#include <exception>
#include <thread>

#include "host/event.hpp"
#include "link/engine/lane_loop.hpp"

namespace weir::link {

/// How one end opens each lane's channel.
std::vector<ChannelSetup> channel_setups(const Plan& plan, Side side, std::span<const LaneKey> keys,
                                         std::uint64_t gpu = 0);

/// What a flow has delivered to this end so far.
struct FlowGauge {
  std::uint64_t bytes = 0;
  Ticks round_trip_time;
  /// All its streams are in their measured window.
  bool in_window = true;
};

class LaneThreads {
 public:
  /// Returns once every thread is pinned and prepared. A latency flow keeps up to `sample_room`
  /// samples. `plan` must outlive the threads.
  LaneThreads(const Plan& plan, Side side, std::span<const LaneKey> keys, Channels channels,
              std::uint64_t gpu = 0, std::uint64_t sample_room = 0);
  /// Abandons a run that is still going.
  ~LaneThreads();

  /// The most memory that a server's threads and their channels take. Round trips are timed and
  /// kept at the client alone.
  static std::uint64_t bytes_at_server(const Plan& plan);

  void start(Instant at);
  void stop();
  /// `sent` is the other end's sent_counts().
  void expect(std::span<const std::uint64_t> sent);

  /// Raised whenever a thread has finished.
  [[nodiscard]] const host::Event& event() const { return event_; }
  /// Throws what a thread threw, if any has.
  void check() const;
  /// The threads that start messages; `loads` is whether those of a load count.
  [[nodiscard]] bool drivers_finished(bool loads = true) const;
  [[nodiscard]] bool finished() const;
  /// For each lane. Needs drivers_finished().
  [[nodiscard]] std::vector<std::uint64_t> sent_counts() const;
  [[nodiscard]] FlowGauge gauge(std::size_t flow) const;

  /// Signs of life on the lanes that carry data one way; see DataChannel::greet().
  void greet();
  bool heard_peer();
  /// The first DataChannel::fault(), or null.
  [[nodiscard]] const char* fault() const;

  /// Needs finished().
  std::vector<LaneLog> take_logs();

 private:
  struct Thread {
    Orders orders;
    Gauges gauges;
    Lane lane;
    /// The lane's flow as its loop sees it.
    Flow carried;
    std::unique_ptr<DataChannel> channel;
    LaneLog log;
    std::exception_ptr error;
    std::thread thread;
    bool drives = false;
    std::atomic<bool> prepared = false;
    std::atomic<bool> finished = false;

    /// The payload that so many of the loop's bytes stand for.
    [[nodiscard]] std::uint64_t payload(std::uint64_t bytes) const {
      return carried.size == lane.flow->size ? bytes : bytes / carried.size * lane.flow->size;
    }
  };

  void work(Thread& one, const Assignment& assignment);
  void abandon();

  host::Event event_;
  /// Receivers count their times from here.
  Instant origin_ = Clock::get().now();
  /// 0 until the run starts.
  std::atomic<std::int64_t> start_ = 0;
  std::deque<Thread> threads_;
};

}  // namespace weir::link
