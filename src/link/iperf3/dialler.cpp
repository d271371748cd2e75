#include "link/iperf3/dialler.hpp"

#include <fmt/format.h>

#include "host/tcp.hpp"
#include "link/transports/shared_port.hpp"

namespace weir::link::iperf3 {
namespace {

void leave_from(const host::Socket& socket, const ServerRoute& route,
                const std::optional<host::Address>& source) {
  if (!route.device.empty() &&
      setsockopt(socket.get(), SOL_SOCKET, SO_BINDTODEVICE, route.device.data(),
                 static_cast<socklen_t>(route.device.size())) != 0) {
    throw InputError(describe_errno("cannot send through " + route.device));
  }
  if (!source) return;
  // An earlier test may have left the port in TIME_WAIT.
  if (source->port() != 0) socket.try_set(SOL_SOCKET, SO_REUSEADDR, 1);
  if (const int error = socket.try_bind(*source)) {
    throw InputError(describe_errno(
        fmt::format("cannot send from {} port {}", source->text(), source->port()), error));
  }
}

host::Socket dial_stream(const ServerRoute& route, const Ends& ends, const Plan& plan,
                         const ChannelSetup& lane, const TestSettings& settings,
                         std::uint64_t port) {
  host::Socket socket(ends.local.family(), settings.udp ? SOCK_DGRAM : SOCK_STREAM,
                      settings.mptcp && !settings.udp ? IPPROTO_MPTCP : 0);
  leave_from(socket, route, ends.local.with_port(static_cast<std::uint16_t>(port)));
  prepare_socket(socket, ends, plan, lane, settings);
  if (!settings.udp) route.connections.apply_to_data(socket);
  if (!settings.udp && settings.mss > 0) {
    socket.set(IPPROTO_TCP, TCP_MAXSEG, static_cast<int>(settings.mss), "the MSS");
  }
  if (const int error = socket.try_connect(ends.peer.raw(), ends.peer.raw_size(), setup_timeout)) {
    throw MeasureError(describe_errno("unable to connect stream", error));
  }
  return socket;
}

/// A second greeting would be taken for data, so there is only one.
void await_reply(const host::Socket& socket, ControlLine& line) {
  const auto attempt = [&]() -> std::optional<bool> {
    std::array<char, udp_reply.size()> reply{};
    socket.wait(POLLIN, tick_time);
    return socket.receive(reply.data(), reply.size(), 0) > 0 ? std::optional{true} : std::nullopt;
  };
  await_lane(
      attempt, [&] { line.expect_silence(); }, std::string{no_udp_answer});
}

}  // namespace

control::Connection dial_server(const ServerRoute& route, const std::atomic<bool>* interrupt) {
  int error = 0;
  for (const host::Address& candidate : route.addresses) {
    const host::Address address = candidate.with_port(route.port);
    host::Socket socket(address.family(), SOCK_STREAM);
    leave_from(socket, route, route.source);
    if (route.mss) socket.set(IPPROTO_TCP, TCP_MAXSEG, static_cast<int>(*route.mss), "--mss");
    error = socket.try_connect(address.raw(), address.raw_size(), route.connect_timeout);
    if (error == EINTR) break;
    if (error != 0) continue;
    try {
      return {std::move(socket), "the server", interrupt};
    } catch (const MeasureError&) {
      error = ECONNRESET;
    }
  }
  // It begins as iperf3's does, since scripts look for that.
  const std::string text = describe_errno(fmt::format("unable to connect to server {} port {}",
                                                      route.addresses.front().text(), route.port),
                                          error);
  if (error == ECONNREFUSED || error == ECONNRESET) throw LineClosed(text);
  throw MeasureError(text);
}

std::vector<host::Socket> dial_streams(const ServerRoute& route, ControlLine& line,
                                       const Plan& plan, const TestSettings& settings,
                                       std::string_view opening) {
  const std::vector<ChannelSetup> lanes = lane_setups(plan, Side::client, settings);
  std::vector<host::Socket> sockets;
  for (const ChannelSetup& lane : lanes) {
    const std::uint64_t port = route.first_port > 0 ? route.first_port + sockets.size() : 0;
    const host::Socket& socket = sockets.emplace_back(
        dial_stream(route, line.connection().ends(), plan, lane, settings, port));
    if (sockets.size() == lanes.size()) break;
    checked(socket.send(opening.data(), opening.size()), "cannot open a stream");
    if (settings.udp) await_reply(socket, line);
  }
  return sockets;
}

}  // namespace weir::link::iperf3
