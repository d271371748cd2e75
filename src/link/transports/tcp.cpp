// TCP: a connection for each lane, through the server's own port or a data port.

#include <algorithm>

#include "host/tcp.hpp"
#include "link/connections/pool_endpoint.hpp"
#include "link/control/connection.hpp"
#include "link/transports/shared_port.hpp"
#include "link/transports/tcp_channel.hpp"

namespace weir::link {
namespace {

class TcpEndpoint final : public SocketEndpoint {
 public:
  explicit TcpEndpoint(const EndSetup& given) : SocketEndpoint(given) {
    for (const ChannelSetup& lane : given.lanes) {
      choose_congestion(host::Socket{given.ends.local.family(), SOCK_STREAM}, lane);
    }
    if (!is_server()) return;
    if (given.shared_port != nullptr && !given.data_ports) {
      claim_.emplace(*given.shared_port, given.lanes, given.ends.peer);
      return;
    }
    listener_ = on_free_port(given.ends.local, given.data_ports, [this] {
      host::Socket socket = open_stream();
      socket.set(SOL_SOCKET, SO_REUSEADDR, 1, "SO_REUSEADDR");
      return socket;
    });
  }

  [[nodiscard]] std::vector<std::string> addresses() const override {
    return {setup().lanes.size(),
            listener_ ? std::to_string(host::Address::local_of(listener_->get()).port()) : ""};
  }

 private:
  [[nodiscard]] host::Socket open_stream() const {
    return open_socket(SOCK_STREAM, setup().plan.sockets.mptcp ? IPPROTO_MPTCP : 0);
  }

  /// Once it is connected, since a route may name another for the handshake.
  void choose_congestion(const host::Socket& socket, const ChannelSetup& lane) const {
    const std::string& name = setup().plan.sockets.congestion;
    if (lane.sends && !name.empty()) set_congestion(socket, name);
    // Any limit turns the kernel's pacing on, and no link reaches this one.
    if (lane.sends && setup().plan.sockets.spreads_segments)
      socket.try_set_to(SOL_SOCKET, SO_MAX_PACING_RATE, std::uint64_t{1} << 40);
  }

  Channels accept(std::span<const std::string> /*peer*/,
                  const std::function<void()>& check) override {
    std::vector<host::Socket> sockets;
    if (listener_) sockets = accept_lanes(*listener_, setup().lanes, check);
    while (claim_ && sockets.size() < setup().lanes.size()) {
      sockets.push_back(await_lane([&] { return claim_->take_connection(sockets.size()); }, check,
                                   std::string{no_connection} + firewall_advice));
    }
    claim_.reset();
    // A data port is free for the next client now, unless more subflows may come through it.
    if (!setup().plan.sockets.mptcp) listener_.reset();

    Channels channels;
    for (host::Socket& socket : sockets) {
      const ChannelSetup& lane = setup().lanes[channels.size()];
      configure(socket);
      choose_congestion(socket, lane);
      if (lane.socket_buffer) fit_window_to_buffer(socket);
      channels.push_back(std::make_unique<TcpChannel>(std::move(socket), lane));
    }
    return channels;
  }

  Channels call(std::span<const std::string> peer) override {
    Channels channels;
    while (channels.size() < peer.size()) {
      const std::size_t first = channels.size();
      const std::size_t count = std::min(joins_at_once, peer.size() - first);
      const std::span lanes = std::span{setup().lanes}.subspan(first, count);
      for (host::Socket& socket : call_together(lanes, peer.subspan(first, count))) {
        const ChannelSetup& lane = setup().lanes[channels.size()];
        channels.push_back(std::make_unique<TcpChannel>(std::move(socket), lane));
      }
    }
    return channels;
  }

  /// It takes two round trips, however many they are.
  [[nodiscard]] std::vector<host::Socket> call_together(std::span<const ChannelSetup> lanes,
                                                        std::span<const std::string> peer) const {
    std::vector<host::Socket> sockets;
    for (const std::string& address : peer) sockets.push_back(begin_call(peer_at(address)));
    const auto as_control = [&](std::size_t lane) {
      return control::Connection{sockets[lane].duplicate(), "the server", nullptr};
    };
    for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
      check_reached(sockets[lane].finish_connect(setup_timeout), peer_at(peer[lane]));
      choose_congestion(sockets[lane], lanes[lane]);
      if (peer[lane].empty()) {
        as_control(lane).send(control::JoinRun{cookie_text(lanes[lane].key)});
      } else {
        present_cookie(sockets[lane], lanes[lane].key);
      }
    }
    // The server's own port challenges every caller.
    for (std::size_t lane = 0; lane < lanes.size(); ++lane) {
      if (peer[lane].empty()) as_control(lane).expect<control::Challenge>();
    }
    return sockets;
  }

  /// The handshake tells the server of the MSS, and fixes the scale of the window.
  [[nodiscard]] host::Socket begin_call(const host::Address& to) const {
    host::Socket socket = open_stream();
    if (const auto mss = setup().plan.sockets.mss) {
      socket.set(IPPROTO_TCP, TCP_MAXSEG, static_cast<int>(*mss), "--mss");
    }
    check_reached(socket.try_bind(setup().ends.local.with_port(0)), to);
    check_reached(socket.begin_connect(to.raw(), to.raw_size()), to);
    return socket;
  }

  std::optional<SharedPort::Claim> claim_;
  std::optional<host::Socket> listener_;
};

class Tcp final : public Transport {
 public:
  Tcp() : Transport("tcp", {.can_discard = true, .max_size = max_size}) {}

  [[nodiscard]] std::uint64_t bytes_at_server(const Plan& /*plan*/, const Flow& /*flow*/,
                                              const ChannelSetup& lane) const override {
    return StreamChannel::buffer_bytes(lane);
  }

  [[nodiscard]] std::unique_ptr<Endpoint> open(const EndSetup& setup) const override {
    const auto open_lanes = [](const EndSetup& lanes) -> std::unique_ptr<Endpoint> {
      return std::make_unique<TcpEndpoint>(lanes);
    };
    const bool has_pool =
        std::ranges::any_of(setup.plan.flows, [](const auto& flow) { return bool{flow.pool}; });
    return has_pool ? open_pool_endpoint(setup, open_lanes) : open_lanes(setup);
  }
};

}  // namespace

const Transport& tcp_transport() {
  static const Tcp transport;
  return transport;
}

}  // namespace weir::link
