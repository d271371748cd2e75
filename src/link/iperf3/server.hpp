/// What a server does with a connection of an iperf3 client.
#pragma once

#include "link/iperf3/stream_lobby.hpp"
#include "link/session/serving.hpp"

namespace weir::link::iperf3 {

/// Waits for the caller's first byte. Weir's client waits for the server's, and knocks soon.
bool is_client(const control::Connection& connection);

struct Visitor {
  control::Connection& connection;
  /// Connections are numbered as they were accepted.
  std::uint64_t number;
  /// As for serve_caller().
  std::atomic<bool>& admitted;
};

/// As serve_caller().
std::string serve(const Visitor& visitor, const Service& service, StreamLobby& lobby);

}  // namespace weir::link::iperf3
