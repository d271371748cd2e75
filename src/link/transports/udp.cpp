// UDP: a connected socket for each lane at each end. The server's share its own port, unless it
// has data ports.
//
// The client tells its ports, so a lane on which it only sends needs no greeting, and each datagram
// of such a run is a counted one. Only a greeting can open the way back, or tell what NAT has made
// of a port.

#include <algorithm>

#include <fmt/format.h>

#include "link/transports/multicast.hpp"
#include "link/transports/shared_port.hpp"
#include "link/transports/udp_channel.hpp"

namespace weir::link {
namespace {

/// A paced sender's buffer holds what leaves in this time, or in a round trip if that is longer,
/// since a datagram is charged to it for as long as it waits in this host.
constexpr Seconds send_buffer_time{0.01};

class UdpEndpoint final : public SocketEndpoint {
 public:
  explicit UdpEndpoint(const EndSetup& given) : SocketEndpoint(given) {
    if (!given.plan.sockets.multicast.empty()) group_.emplace(given.plan.sockets, given.ends);
    if (given.shared_port != nullptr && given.shared_port->takes_datagrams() && !given.data_ports) {
      claim_.emplace(*given.shared_port, given.lanes, given.ends.peer);
      return;
    }
    for (const ChannelSetup& lane : given.lanes) {
      sockets_.push_back(
          on_free_port(own_address(lane), given.data_ports, [&] { return open_for(lane); }));
    }
  }

  [[nodiscard]] std::vector<std::string> addresses() const override {
    std::vector<std::string> all;
    for (const host::Socket& socket : sockets_) {
      all.push_back(std::to_string(host::Address::local_of(socket.get()).port()));
    }
    all.resize(setup().lanes.size());
    return all;
  }

 private:
  [[nodiscard]] host::Address own_address(const ChannelSetup& lane) const {
    return group_ && lane.to_group && lane.receives ? group_->address() : setup().ends.local;
  }

  [[nodiscard]] host::Socket open_for(const ChannelSetup& lane) const {
    host::Socket socket = open_socket(SOCK_DGRAM);
    if (!lane.socket_buffer) size_udp_buffers(socket, lane, setup().plan.least_round_trip);
    if (group_ && lane.to_group) lane.sends ? group_->prepare_sender(socket) : group_->join(socket);
    return socket;
  }

  Channels accept(std::span<const std::string> peer, const std::function<void()>& check) override {
    Channels channels;
    for (std::size_t lane = 0; lane < peer.size(); ++lane) {
      const host::Address client =
          setup().lanes[lane].greets ? await_greeting(lane, check) : peer_at(peer[lane]);
      if (claim_) sockets_.push_back(on_shared_port(setup().lanes[lane]));
      channels.push_back(connect_lane(lane, client));
    }
    claim_.reset();
    return channels;
  }

  Channels call(std::span<const std::string> peer) override {
    Channels channels;
    for (std::size_t lane = 0; lane < peer.size(); ++lane) {
      channels.push_back(connect_lane(lane, peer_at(peer[lane])));
    }
    return channels;
  }

  host::Address await_greeting(std::size_t lane, const std::function<void()>& check) {
    const auto attempt = [&]() -> std::optional<host::Address> {
      if (claim_) return claim_->greeter(lane);
      sockets_[lane].wait(POLLIN, accept_slice);
      const std::optional<Greeting> greeting = Greeting::next_at(sockets_[lane]);
      if (!greeting || greeting->key.cookie != setup().lanes[lane].key.cookie ||
          !greeting->source.same_host_as(setup().ends.peer)) {
        return std::nullopt;
      }
      return greeting->source;
    };
    const std::uint16_t port =
        (claim_ ? setup().ends.local : host::Address::local_of(sockets_[lane].get())).port();
    return await_lane(attempt, check,
                      fmt::format("no datagram reached its UDP port {}{}", port, firewall_advice));
  }

  [[nodiscard]] host::Socket on_shared_port(const ChannelSetup& lane) const {
    host::Socket socket = open_for(lane);
    share_port(socket, own_address(lane).with_port(setup().ends.local.port()));
    return socket;
  }

  std::unique_ptr<DataChannel> connect_lane(std::size_t index, host::Address peer) {
    const ChannelSetup& lane = setup().lanes[index];
    if (group_ && lane.to_group && lane.sends) peer = group_->address().with_port(peer.port());
    check_reached(sockets_[index].begin_connect(peer.raw(), peer.raw_size()), peer);
    return std::make_unique<UdpChannel>(std::move(sockets_[index]), lane);
  }

  std::optional<MulticastGroup> group_;
  std::optional<SharedPort::Claim> claim_;
  std::vector<host::Socket> sockets_;
};

class Udp final : public Transport {
 public:
  Udp() : Transport("udp", {.datagrams = true, .can_offload = true, .max_size = max_udp_payload}) {}

  [[nodiscard]] std::uint64_t bytes_at_server(const Plan& /*plan*/, const Flow& /*flow*/,
                                              const ChannelSetup& lane) const override {
    return UdpChannel::buffer_bytes(lane);
  }

  [[nodiscard]] std::unique_ptr<Endpoint> open(const EndSetup& setup) const override {
    return std::make_unique<UdpEndpoint>(setup);
  }
};

}  // namespace

// A larger send buffer than the traffic needs would overflow the interface's queue, where a
// smaller one holds the sender back.
void size_udp_buffers(const host::Socket& socket, const ChannelSetup& lane, Seconds round_trip) {
  socket.set(SOL_SOCKET, SO_RCVBUF, usual_udp_buffer, "the receive buffer");
  const Seconds time = std::max(send_buffer_time, round_trip);
  const double wanted =
      std::min<double>(lane.bytes_a_second ? *lane.bytes_a_second * time.count()
                                           : static_cast<double>(2 * lane.batch * lane.size),
                       usual_udp_buffer);
  // The kernel grants twice what is asked.
  if (lane.sends && 2 * wanted > socket.option(SOL_SOCKET, SO_SNDBUF).value_or(0)) {
    socket.set(SOL_SOCKET, SO_SNDBUF, static_cast<int>(wanted), "the send buffer");
  }
}

const Transport& udp_transport() {
  static const Udp transport;
  return transport;
}

}  // namespace weir::link
