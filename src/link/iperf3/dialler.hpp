/// How a client opens its connections to an iperf3 server.
#pragma once

#include "link/iperf3/channels.hpp"
#include "link/iperf3/control_line.hpp"

namespace weir::link::iperf3 {

struct ServerRoute {
  /// Tried in turn.
  std::vector<host::Address> addresses;
  std::uint16_t port = iperf3_port;
  std::optional<host::Address> source;
  /// The interface to send through, and the local port of the first stream; any if empty or 0.
  std::string device;
  std::uint64_t first_port = 0;
  /// For the control connection.
  std::optional<std::uint64_t> mss;
  Seconds connect_timeout = setup_timeout;
  ConnectionChoices connections;
};

/// Throws LineClosed if nothing listens there, and otherwise MeasureError or InputError.
control::Connection dial_server(const ServerRoute& route, const std::atomic<bool>* interrupt);

/// Opens each stream with `opening`, but for the last: that would start the server's clock, and so
/// waits until the client's threads are ready.
std::vector<host::Socket> dial_streams(const ServerRoute& route, ControlLine& line,
                                       const Plan& plan, const TestSettings& settings,
                                       std::string_view opening);

inline constexpr std::string_view no_udp_answer =
    "the server has not answered on UDP; if a firewall is in the way, open its port for UDP too";

}  // namespace weir::link::iperf3
