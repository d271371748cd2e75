/// An iperf3 server sends no log and no moments. This makes those of its results, and of what its
/// kernel has acknowledged, so that Weir's analysis can take the test like any other.
#pragma once

#include "link/iperf3/tally.hpp"
#include "link/iperf3/wire.hpp"
#include "link/record.hpp"
#include "link/session/coordinator.hpp"

namespace weir::link::iperf3 {

struct ServerWord {
  TestResults results;
  /// For how long datagrams still arrived after the last had left.
  Seconds queue_time{};
};

class ServerLog {
 public:
  /// The references must outlive it.
  ServerLog(Record& record, const TestSettings& settings, RunFollower& follower)
      : record_(record), settings_(settings), follower_(follower) {}

  /// For each of the client's moments.
  void follow(const Moment& moment, const Tallies& seen);
  /// Once the record has the client's log. Without a word, the record has lost its server.
  void complete(const TestResults& own, const std::optional<ServerWord>& word);

 private:
  [[nodiscard]] bool sends_datagrams() const { return settings_.udp && !settings_.reverse; }
  void add_sender(std::size_t lane, const StreamResult& told);
  void add_datagram_receiver(std::size_t lane, const StreamResult& told, Seconds time);
  void add_stream_receivers(const TestResults& own, const TestResults& told);
  [[nodiscard]] bool agrees_with(const TestResults& told) const;
  /// The server's whole window as one slice, in which the forward flow brought `bytes`.
  void add_one_slice(Seconds time, const FlowReading& forward);

  Record& record_;
  const TestSettings& settings_;
  RunFollower& follower_;
  /// What the server's kernel had of each forward stream, at the edges of the window.
  std::vector<std::uint64_t> at_opening_;
  std::vector<std::uint64_t> at_close_;
  Seconds opening_time_{};
  Seconds closing_time_{};
  bool has_acknowledgements_ = true;
};

}  // namespace weir::link::iperf3
