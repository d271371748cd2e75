#include "link/transports/socket_transport.hpp"

#include <thread>
#include <utility>

#include <fmt/core.h>

#include "core/text.hpp"
#include "link/transports/kernel_port.hpp"
#include "link/transports/staged_channel.hpp"

namespace weir::link {
namespace {

std::uint64_t port_in(const std::string& address) {
  const auto port = parse_number<std::uint64_t>(address);
  if (!port) throw MeasureError("the server offered the wrong ports");
  return *port;
}

/// The interface that has this end's address. Nothing if that is no port, as loopback is not.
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

class SocketEndpoint final : public Endpoint {
 public:
  SocketEndpoint(const SocketTransport& transport, const EndSetup& setup)
      : transport_(transport), setup_(setup) {
    if (setup.side == Side::server) {
      listener_ = transport.listen(setup.lanes, setup.ends, setup.data_ports);
    }
  }

  [[nodiscard]] std::vector<std::string> addresses() const override {
    if (!listener_) return std::vector<std::string>(setup_.lanes.size());
    std::vector<std::string> all;
    for (const std::uint64_t port : listener_->ports()) all.push_back(std::to_string(port));
    return all;
  }

  Channels connect(std::span<const std::string> peer, const std::function<void()>& check) override {
    // A listening port is free for the next client as soon as this one is in.
    Channels channels = listener_ ? std::exchange(listener_, nullptr)->accept(check) : call(peer);
    for (std::size_t lane = 0; lane < channels.size(); ++lane) {
      channels[lane] = stage_to_gpu(std::move(channels[lane]), setup_.lanes[lane]);
    }
    return channels;
  }

  [[nodiscard]] Fields parameters(std::size_t /*flow*/) const override {
    return describe_gpu(setup_.lanes.front().place);
  }

  [[nodiscard]] std::optional<PortTraffic> traffic() const override {
    return transport_.traits().uses_network ? traffic_at(setup_.ends) : std::nullopt;
  }

 private:
  [[nodiscard]] Channels call(std::span<const std::string> peer) const {
    Channels channels;
    for (const ChannelSetup& lane : setup_.lanes) {
      channels.push_back(transport_.connect(lane, setup_.ends, port_in(peer[channels.size()])));
    }
    return channels;
  }

  const SocketTransport& transport_;
  EndSetup setup_;
  std::unique_ptr<Listener> listener_;
};

}  // namespace

std::unique_ptr<Endpoint> SocketTransport::open(const EndSetup& setup) const {
  return std::make_unique<SocketEndpoint>(*this, setup);
}

void SocketChannel::wait(Await what, Seconds timeout) {
  const int events = (what != Await::room ? POLLIN : 0) | (what != Await::data ? POLLOUT : 0);
  socket_.wait(static_cast<short>(events), timeout);
}

ChannelCounters SocketChannel::counters() const {
  return {.send_buffer = socket_.option(SOL_SOCKET, SO_SNDBUF),
          .receive_buffer = socket_.option(SOL_SOCKET, SO_RCVBUF)};
}

void ask_for_buffers(const host::Socket& socket, std::optional<std::uint64_t> size) {
  if (!size) return;
  socket.set(SOL_SOCKET, SO_SNDBUF, static_cast<int>(*size), "the send buffer");
  socket.set(SOL_SOCKET, SO_RCVBUF, static_cast<int>(*size), "the receive buffer");
}

void connect_data_socket(const host::Socket& socket, const Ends& ends, std::uint64_t port) {
  const host::Address server = ends.peer.with_port(static_cast<std::uint16_t>(port));
  int error = socket.try_bind(ends.local.with_port(0));
  if (error == 0) error = socket.try_connect(server.raw(), server.raw_size(), setup_timeout);
  if (error != 0) {
    throw MeasureError(
        describe_errno(fmt::format("cannot reach data port {} of {}", port, server.text()), error) +
        firewall_advice);
  }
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
