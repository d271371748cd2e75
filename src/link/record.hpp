/// All that is known about a finished run: what the client hands to the analysis.
#pragma once

#include "link/control/messages.hpp"
#include "link/session/planning.hpp"
#include "link/timeline.hpp"
#include "link/transports/transport.hpp"

namespace weir::link {

/// What an iperf3 server tells besides its counts.
struct Iperf3Account {
  /// Of its whole process, where 100% is one core.
  std::optional<double> cpu_percent;
  /// It may have had a thread for each stream.
  bool may_be_threaded = true;
  /// Of what it sent over TCP.
  std::optional<std::uint64_t> retransmits;
  std::string congestion;
};

struct Record {
  Plan plan;
  Path path;
  /// The server's address, or own_peer_host for a peer inside this process.
  std::string host;
  bool own_peer = false;
  /// The user named the address to send from.
  bool bound = false;
  EndLog client;
  EndLog server;
  Fields server_environment;
  bool shared_server = false;
  /// Why an end asked to stop early, if one did.
  std::string stop_reason;
  LinkTimeline timeline;
  /// When the path was found to be back after a silence, in order.
  std::vector<Seconds> returns;
  /// The way that this run sends no data has an MTU black hole.
  bool passed_black_hole = false;
  /// The server's report never came. Its log is blank, and the time line has all that it told.
  bool lost_server = false;
  /// If the server spoke that protocol, its log holds only what can be made of its results.
  std::optional<Iperf3Account> iperf3;

  [[nodiscard]] const EndLog& log(Side side) const {
    return side == Side::client ? client : server;
  }
};

}  // namespace weir::link
