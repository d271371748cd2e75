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
  /// While it is true, no thread starts a message.
  void hold(bool holding);
  /// Tells the receivers of streams to leave. False if none was left.
  bool cut_stream_receivers(bool only_by_clock);
  /// For when the other end has done that: stops the senders of streams, and empties the channels
  /// of those that have finished.
  void drop_streams();
  /// Tells every thread to leave, and waits for that.
  void cut();
  /// `sent` is the other end's sent_counts().
  void expect(std::span<const std::uint64_t> sent);

  /// Raised whenever a thread has finished, or has opened its connections.
  [[nodiscard]] const host::Event& event() const { return event_; }
  /// Throws what a thread threw, if any has.
  void check() const;
  /// The lanes of a ConnectionPool have their connections, if there are such lanes.
  [[nodiscard]] bool pool_is_open() const;
  /// The threads that start messages; `loads` is whether those of a load count.
  [[nodiscard]] bool drivers_finished(bool loads = true) const;
  [[nodiscard]] bool finished() const;
  /// For each lane. Needs drivers_finished().
  [[nodiscard]] std::vector<std::uint64_t> sent_counts() const;

  /// Each flow as it is now. What arrives between the readings of the warm-up's end and the
  /// window's is each lane's LaneLog::clocked_bytes.
  std::vector<FlowReading> read(RunPart part);
  [[nodiscard]] const Gauges& gauges(std::size_t lane) const { return threads_[lane].gauges; }
  /// What the kernel held for the channels at the last read().
  [[nodiscard]] std::uint64_t kernel_bytes() const { return kernel_bytes_; }

  /// Signs of life on the lanes that carry data one way; see DataChannel::greet().
  void greet();
  bool heard_peer();
  void hurry(Seconds patience);
  /// The first DataChannel::fault(), or null.
  [[nodiscard]] const char* fault() const;

  /// Needs finished(). A thread that has failed gives what it had.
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
    std::atomic<bool> is_open = false;
    std::atomic<bool> finished = false;
    /// It carries a reliable stream one way.
    bool is_stream = false;
    /// The rest is the coordinating thread's.
    std::uint64_t arrived = 0;
    std::uint64_t arrived_in_warmup = 0;
    std::uint64_t arrived_by_close = 0;
    std::optional<ChannelCounters> at_drop;

    /// The payload that so many of the loop's bytes stand for.
    [[nodiscard]] std::uint64_t payload(std::uint64_t bytes) const {
      return carried.size == lane.flow->size ? bytes : bytes / carried.size * lane.flow->size;
    }
  };

  void work(Thread& one, const Assignment& assignment);
  /// True if it had TCP's account to add.
  bool add_reading(Thread& one, FlowReading& total);

  host::Event event_;
  /// Receivers count their times from here.
  Instant origin_ = Clock::get().now();
  /// 0 until the run starts.
  std::atomic<std::int64_t> start_ = 0;
  std::deque<Thread> threads_;
  std::uint64_t kernel_bytes_ = 0;
};

}  // namespace weir::link
