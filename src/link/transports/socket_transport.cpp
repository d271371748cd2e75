#include "link/transports/socket_transport.hpp"

#include <linux/sock_diag.h>

#include <thread>
#include <utility>

#include <fmt/format.h>

#include "core/text.hpp"
#include "link/transports/kernel_port.hpp"
#include "link/transports/staged_channel.hpp"

namespace weir::link {

std::optional<PortTraffic> traffic_at(const Ends& ends) {
  if (ends.local.is_loopback()) return std::nullopt;
  const auto route = host::route_to(ends.peer, &ends.local);
  std::optional<host::Subnet> own;
  for (const host::Subnet& subnet : host::own_subnets().value_or(std::vector<host::Subnet>{})) {
    // Several interfaces may have one address.
    const bool is_better = !own || (route && subnet.interface == route->interface);
    if (is_better && subnet.address.same_host_as(ends.local)) own = subnet;
  }
  if (!route || !own) return std::nullopt;
  const auto interface = host::interface_at(own->interface);
  if (!interface || interface->kind == "loopback" || interface->kind == "dummy" ||
      interface->kind == "vrf") {
    return std::nullopt;
  }
  PortTraffic port = traffic_of(*interface);
  port.peer_is_local = route->is_local;
  port.faces_peer = route->is_local || own->contains(ends.peer);
  if (route->interface != own->interface) {
    port.detour = host::interface_at(route->interface).value_or(host::Interface{}).name;
  }
  return port;
}

Channels SocketEndpoint::connect(std::span<const std::string> peer,
                                 const std::function<void()>& check) {
  Channels channels = is_server() ? accept(peer, check) : call(peer);
  for (std::size_t lane = 0; lane < channels.size(); ++lane) {
    channels[lane] = stage_to_gpu(std::move(channels[lane]), setup_.lanes[lane]);
  }
  return channels;
}

Fields SocketEndpoint::parameters(std::size_t /*flow*/) const {
  return describe_gpu(setup_.lanes.front().place);
}

std::optional<PortTraffic> SocketEndpoint::traffic() const {
  return setup_.plan.traits().uses_network ? traffic_at(setup_.ends) : std::nullopt;
}

host::Address SocketEndpoint::peer_at(const std::string& address) const {
  if (address.empty()) return setup_.ends.peer;
  return setup_.ends.peer.with_port(static_cast<std::uint16_t>(port_in(address)));
}

host::Socket SocketEndpoint::open_socket(int type, int protocol) const {
  host::Socket socket(setup_.ends.local.family(), type, protocol);
  configure(socket);
  return socket;
}

void SocketEndpoint::configure(const host::Socket& socket) const {
  ask_for_buffers(socket, setup_.plan.socket_buffer);
  // The two bits below are ECN's.
  if (const auto dscp = setup_.plan.sockets.dscp) mark_traffic(socket, setup_.ends, *dscp << 2);
}

void mark_traffic(const host::Socket& socket, const Ends& ends, std::uint64_t traffic_class) {
  if (ends.local.family() == AF_INET) {
    socket.set(IPPROTO_IP, IP_TOS, static_cast<int>(traffic_class), "--dscp");
  } else {
    socket.set(IPPROTO_IPV6, IPV6_TCLASS, static_cast<int>(traffic_class), "--dscp");
  }
}

void SocketChannel::wait(Await what, Seconds timeout) {
  const int events = (what != Await::room ? POLLIN : 0) | (what != Await::data ? POLLOUT : 0);
  socket_.wait(static_cast<short>(events), timeout);
}

ChannelCounters SocketChannel::counters() const {
  return {.send_buffer = socket_.option(SOL_SOCKET, SO_SNDBUF),
          .receive_buffer = socket_.option(SOL_SOCKET, SO_RCVBUF)};
}

Glance SocketChannel::glance() { return {.kernel_bytes = bytes_in_kernel(socket_)}; }

std::uint64_t bytes_in_kernel(const host::Socket& socket) {
  // TCP's queue holds what it has sent too, and UDP has only that.
  const auto sending =
      std::max(socket.memory({SK_MEMINFO_WMEM_QUEUED}), socket.memory({SK_MEMINFO_WMEM_ALLOC}));
  return socket.memory({SK_MEMINFO_RMEM_ALLOC}).value_or(0) + sending.value_or(0);
}

void ask_for_buffers(const host::Socket& socket, std::optional<std::uint64_t> size) {
  if (!size) return;
  socket.set(SOL_SOCKET, SO_SNDBUF, static_cast<int>(*size), "the send buffer");
  socket.set(SOL_SOCKET, SO_RCVBUF, static_cast<int>(*size), "the receive buffer");
}

std::uint64_t port_in(const std::string& address) {
  const auto port = parse_number<std::uint64_t>(address);
  if (!port) throw MeasureError("the peer offered the wrong ports");
  return *port;
}

void check_reached(int error, const host::Address& peer) {
  if (error == 0) return;
  throw MeasureError(
      describe_errno(fmt::format("cannot reach data port {} of {}", peer.port(), peer.text()),
                     error) +
      firewall_advice);
}

host::Socket on_free_port(const host::Address& address, std::optional<PortRange> ports,
                          const std::function<host::Socket()>& open) {
  const PortRange range = ports.value_or(PortRange{});
  for (int attempt = 0; attempt < 20; ++attempt) {
    for (unsigned port = range.first; port <= range.last; ++port) {
      host::Socket socket = open();
      int error = socket.try_bind(address.with_port(static_cast<std::uint16_t>(port)));
      if (error == 0 && socket.option(SOL_SOCKET, SO_TYPE) == SOCK_STREAM) {
        error = socket.try_listen();
      }
      if (error == 0) return socket;
      if (error == EADDRINUSE) continue;
      throw MeasureError(describe_errno(fmt::format("cannot open data port {}", port), error));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds{25});
  }
  throw MeasureError(
      fmt::format("data ports {} to {} are all in use; UDP needs one for each stream, so widen "
                  "weir serve --data-ports",
                  range.first, range.last));
}

}  // namespace weir::link
