// Connections that are held come through the server's own port, like all other data. With
// --reconnect each lane has a listener: its queue is then part of what is measured, and a flood of
// callers must not keep other clients from the server.
//
// The server's address for a lane is its descriptor limit, a colon, and a port or nothing.

#include "link/connections/pool_endpoint.hpp"

#include <climits>
#include <deque>

#include <fmt/format.h>

#include "core/text.hpp"
#include "host/descriptor_limit.hpp"
#include "host/tcp.hpp"
#include "link/transports/shared_port.hpp"
#include "link/transports/tcp_channel.hpp"

namespace weir::link {
namespace {

/// A thread's table also holds the standard streams, its poller, and a few more.
constexpr std::uint64_t reserved_descriptors = spare_pool_callers + 16;

class PoolEndpoint final : public SocketEndpoint {
 public:
  PoolEndpoint(const EndSetup& given, std::unique_ptr<Endpoint> loads)
      : SocketEndpoint(given),
        flow_(given.plan.flows.front()),
        loads_(std::move(loads)),
        descriptor_limit_(host::raise_descriptor_limit(flow_.pool->connections +
                                                       reserved_descriptors + usual_descriptors)) {
    const std::string& congestion = given.plan.sockets.congestion;
    if (!congestion.empty()) set_congestion(open_socket(SOCK_STREAM), congestion);
    congestion.copy(congestion_.data(), congestion_.size() - 1);

    const bool listens = is_server() && (flow_.pool->reconnect || given.data_ports);
    for (std::size_t lane = 0; lane < flow_.streams; ++lane) {
      models_.push_back(listens ? open_listener() : open_model());
    }
    if (!is_server() || listens) return;
    claim_.emplace(*given.shared_port, std::span{given.lanes}.first(flow_.streams),
                   given.ends.peer);
    for (std::size_t lane = 0; lane < flow_.streams; ++lane) {
      claim_->divert(lane, chutes_.emplace_back());
    }
  }

  [[nodiscard]] std::vector<std::string> addresses() const override {
    std::vector<std::string> all;
    for (const host::Socket& model : models_) {
      const std::uint16_t port = host::Address::local_of(model.get()).port();
      all.push_back(fmt::format("{}:{}", descriptor_limit_, port != 0 ? std::to_string(port) : ""));
    }
    if (loads_) std::ranges::move(loads_->addresses(), std::back_inserter(all));
    return all;
  }

 private:
  /// Before Linux 5.9 all threads share one table with the rest of the process.
  static constexpr std::uint64_t usual_descriptors = 512;

  void tune(const host::Socket& socket) const {
    configure(socket);
    socket.set(IPPROTO_TCP, TCP_NODELAY, 1, "TCP_NODELAY");
    if (congestion_.front() != '\0') socket.try_set_to(IPPROTO_TCP, TCP_CONGESTION, congestion_);
    if (is_server() && setup().plan.socket_buffer) fit_window_to_buffer(socket);
    if (const auto mss = setup().plan.sockets.mss; mss && !is_server()) {
      socket.set(IPPROTO_TCP, TCP_MAXSEG, static_cast<int>(*mss), "--mss");
    }
    // They end with a reset, or for a minute the next run would lack their ports.
    if (!flow_.pool->reconnect) socket.try_set_to(SOL_SOCKET, SO_LINGER, linger{1, 0});
  }

  [[nodiscard]] host::Socket open_model() const {
    host::Socket socket = open_socket(SOCK_STREAM);
    tune(socket);
    return socket;
  }

  /// Its connections inherit what is set on it.
  [[nodiscard]] host::Socket open_listener() const {
    host::Socket listener = on_free_port(setup().ends.local, setup().data_ports, [this] {
      host::Socket socket = open_model();
      socket.set(SOL_SOCKET, SO_REUSEADDR, 1, "SO_REUSEADDR");
      return socket;
    });
    // As long a queue as net.core.somaxconn allows, which may be more than SOMAXCONN.
    ::listen(listener.get(), INT_MAX);
    return listener;
  }

  [[nodiscard]] PoolChannel::Tuner tuner() const {
    return [this](const host::Socket& socket) { tune(socket); };
  }

  Channels accept(std::span<const std::string> peer, const std::function<void()>& check) override {
    Channels channels;
    for (std::size_t lane = 0; lane < models_.size(); ++lane) {
      channels.push_back(std::make_unique<PoolDoor>(setup().lanes[lane], std::move(models_[lane]),
                                                    tuner(), claim_ ? &chutes_[lane] : nullptr));
    }
    return with_loads(std::move(channels), peer, check);
  }

  Channels call(std::span<const std::string> peer) override {
    Channels channels;
    for (std::size_t lane = 0; lane < models_.size(); ++lane) {
      channels.push_back(std::make_unique<PoolDialer>(setup().lanes[lane], std::move(models_[lane]),
                                                      tuner(), route_to(peer[lane])));
    }
    return with_loads(std::move(channels), peer, [] {});
  }

  [[nodiscard]] PoolDialer::Route route_to(const std::string& address) const {
    const std::size_t colon = address.find(':');
    const auto limit = parse_number<std::uint64_t>(address.substr(0, colon));
    if (colon == std::string::npos || !limit)
      throw MeasureError("the peer offered the wrong ports");
    const std::string port = address.substr(colon + 1);
    return {setup().ends.local.with_port(0), peer_at(port), port.empty(), descriptor_limit_,
            *limit};
  }

  Channels with_loads(Channels channels, std::span<const std::string> peer,
                      const std::function<void()>& check) {
    if (loads_) {
      std::ranges::move(loads_->connect(peer.subspan(channels.size()), check),
                        std::back_inserter(channels));
    }
    return channels;
  }

  const Flow& flow_;
  std::unique_ptr<Endpoint> loads_;
  std::uint64_t descriptor_limit_;
  /// As the kernel takes its name.
  std::array<char, 16> congestion_{};
  std::vector<host::Socket> models_;
  std::deque<host::SocketChute> chutes_;
  std::optional<SharedPort::Claim> claim_;
};

}  // namespace

ChannelCounters PoolChannel::counters() const {
  ChannelCounters counters = TcpChannel{model_.duplicate(), {}}.counters();
  // Otherwise the kernel fits each connection's by itself.
  if (!setup_.socket_buffer) counters.send_buffer = counters.receive_buffer = std::nullopt;
  return counters;
}

std::uint64_t PoolDialer::room() const {
  const std::uint64_t limit = std::min(route_.descriptor_limit, route_.server_descriptor_limit);
  return std::max<std::uint64_t>(less(limit, reserved_descriptors), 1);
}

int PoolDialer::dial(std::optional<host::Socket>& socket) const {
  Descriptor opened{::socket(route_.to.family(), SOCK_STREAM | SOCK_NONBLOCK | SOCK_CLOEXEC, 0)};
  if (!opened) return errno;
  host::Socket caller{std::move(opened)};
  tune(caller);
  // connect() then picks the port, which need only be free towards this server.
  caller.try_set(IPPROTO_IP, IP_BIND_ADDRESS_NO_PORT, 1);
  if (const int error = caller.try_bind(route_.from)) {
    // The address has gone, as it does when a link is down.
    return error == EADDRNOTAVAIL ? ENETDOWN : error;
  }
  if (const int error = caller.begin_connect(route_.to.raw(), route_.to.raw_size())) return error;
  socket = std::move(caller);
  return 0;
}

std::optional<host::Socket> PoolDoor::take() const {
  std::optional<host::Socket> socket = is_guarded() ? chute_->take() : model().accept();
  if (!socket && shortage_of(errno) == Shortage::descriptors) {
    throw MeasureError(describe_errno("cannot take a data connection"));
  }
  if (socket && is_guarded()) tune(*socket);
  return socket;
}

// Of a listener, the kernel tells that in this field.
std::uint64_t PoolDoor::listen_queue() const {
  return is_guarded() ? 0 : host::tcp_info_of(model()).tcpi_sacked;
}

Shortage shortage_of(int error) {
  if (error == EMFILE || error == ENFILE) return Shortage::descriptors;
  return error == EADDRNOTAVAIL || error == EADDRINUSE ? Shortage::ports : Shortage::none;
}

std::unique_ptr<Endpoint> open_pool_endpoint(
    const EndSetup& setup,
    const std::function<std::unique_ptr<Endpoint>(const EndSetup&)>& open_loads) {
  EndSetup loads = setup;
  loads.lanes.erase(loads.lanes.begin(),
                    loads.lanes.begin() + static_cast<int>(setup.plan.flows.front().streams));
  return std::make_unique<PoolEndpoint>(setup, loads.lanes.empty() ? nullptr : open_loads(loads));
}

}  // namespace weir::link
