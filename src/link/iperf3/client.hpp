/// The client's side of an iperf3 test, for `weir throughput --iperf3` and for `weir iperf3`.
#pragma once

#include "link/iperf3/dialler.hpp"
#include "link/iperf3/transcript.hpp"
#include "link/record.hpp"

namespace weir::link::iperf3 {

struct ClientTest {
  ServerRoute route;
  /// The server as its user named it.
  std::string host;
  /// Once the path is known: it sets the record's plan, and gives what to ask the server for. It
  /// is also given the MSS of the control connection.
  std::function<TestSettings(Record&, int)> prepare;
  /// With the omitted part. Absent for a count, and for a test that lasts until it is interrupted.
  std::optional<Seconds> length;
  /// A paced sender of datagrams that is late may finish its count.
  bool lets_senders_finish = false;
  /// Once interrupted it leaves as iperf3 does, which the server takes for an error. Otherwise it
  /// ends the test early, and so gets the server's count.
  bool abandons = false;
  /// The server counts nothing once it has heard of the end, so that waits so long after the last
  /// datagram, or the last byte of a count.
  Seconds drain{};
  /// For how long a server that is between two tests is tried again.
  Seconds retry_time{};
  /// For data, and for the server's results.
  Seconds patience = ServerLimits{}.silence;
};

/// Fills `record`, and tells `transcript` of everything but its finish. Throws InputError or
/// MeasureError if no test began; if one broke off, the record has lost its server.
void run_test(const ClientTest& test, const Watch& watch, Transcript& transcript, Record& record);

}  // namespace weir::link::iperf3
