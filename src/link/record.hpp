/// All that is known about a finished run: what the client hands to the analysis.
#pragma once

#include "link/control/messages.hpp"
#include "link/session/planning.hpp"
#include "link/timeline.hpp"
#include "link/transports/transport.hpp"

namespace weir::link {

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

  [[nodiscard]] const EndLog& log(Side side) const {
    return side == Side::client ? client : server;
  }
};

}  // namespace weir::link
