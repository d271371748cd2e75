/// One end of an iperf3 test while it runs: the engine's threads, and what they have counted by
/// each tick and each interval. The client and the server decide when it ends.
#pragma once

#include "host/cpu_quota.hpp"
#include "link/engine/lane_threads.hpp"
#include "link/iperf3/control_line.hpp"
#include "link/iperf3/transcript.hpp"

namespace weir::link::iperf3 {

class TestEnd {
 public:
  /// The sockets are connected, one for each lane. The references must outlive it.
  TestEnd(const Plan& plan, Side side, const TestSettings& settings,
          std::vector<host::Socket> sockets, ControlLine& line, Transcript& transcript);

  /// Called at the start, ten times a second, and at the close.
  std::function<void(const Moment&, const Tallies&)> on_moment;

  /// Sends on a lane's socket, to open it.
  void send_opening(std::size_t lane, std::string_view bytes) const;

  /// An interval that would end with the `planned` time waits for close().
  void start(std::optional<Seconds> planned);
  /// Waits until `until`, the next tick, or news. Gives the peer's cue, if it has sent one.
  std::optional<Cue> advance(Seconds until = Seconds::max());
  /// Ends the window, and stops the senders.
  void close();
  /// After close(): waits for the datagrams that the peer has told of, and for the rest of a
  /// counted stream; and counts them.
  void await_rest(const TestResults& peer);
  /// Ends the threads, and gives the transcript its last interval. Needs close().
  EndLog finish();

  [[nodiscard]] Seconds time() const;
  [[nodiscard]] bool sends(std::size_t lane) const;
  [[nodiscard]] const LaneThreads& threads() const { return threads_; }
  [[nodiscard]] Tallies tallies() const;
  /// For how much longer than its pace explains nothing has arrived, or else been taken.
  [[nodiscard]] Seconds stalled_for() const;

  /// At the edges of the window.
  [[nodiscard]] const Tallies& opening() const { return opening_; }
  [[nodiscard]] const Tallies& closing() const { return closing_; }
  [[nodiscard]] TestResults results() const;

 private:
  struct ProcessTimes {
    Seconds user{};
    Seconds system{};
  };

  static ProcessTimes process_times();
  Channels open_channels(std::vector<host::Socket> sockets);
  [[nodiscard]] StreamTally tally(std::size_t lane) const;
  void take_moment();
  void end_interval();
  void await_stream_rest(const TestResults& peer);
  void await_datagram_rest(const TestResults& peer);
  [[nodiscard]] HostDrops host_drops() const;

  const Plan& plan_;
  Side side_;
  const TestSettings& settings_;
  ControlLine& line_;
  Transcript& transcript_;
  /// The channels own the sockets.
  std::vector<const DataChannel*> channels_;
  std::vector<StreamEnds> stream_ends_;
  LaneThreads threads_;
  host::CpuQuota quota_;
  EndLog log_;

  Instant start_;
  std::optional<Seconds> planned_;
  ProcessTimes times_at_start_;
  CpuPercents cpu_;
  RunPart part_ = RunPart::warmup;
  Seconds next_tick_{};
  Seconds next_interval_{};
  bool is_omitting_;
  Tallies opening_;
  Tallies told_;
  Tallies closing_;
  std::uint64_t progress_ = 0;
  Seconds progress_time_{};
};

}  // namespace weir::link::iperf3
