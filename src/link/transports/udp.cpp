// UDP: a socket, and so a port, for each lane.

#include <fmt/core.h>

#include "link/transports/udp_channel.hpp"

namespace weir::link {
namespace {

/// A receiver that is off its core for 4 ms needs this at a million datagrams a second. The kernel
/// grants at most net.core.rmem_max.
constexpr int default_receive_buffer = 4 << 20;

host::Socket open_socket(int family, const ChannelSetup& lane) {
  host::Socket socket(family, SOCK_DGRAM);
  socket.set(SOL_SOCKET, SO_RCVBUF, default_receive_buffer, "the receive buffer");
  ask_for_buffers(socket, lane.socket_buffer);
  return socket;
}

class UdpListener final : public Listener {
 public:
  UdpListener(std::vector<ChannelSetup> lanes, const Ends& ends, std::optional<PortRange> range)
      : lanes_(std::move(lanes)) {
    for (const ChannelSetup& lane : lanes_) {
      host::Socket bound =
          on_free_port(ends.local, range, [&] { return open_socket(ends.local.family(), lane); });
      ports_.push_back(host::Address::local_of(bound.get()).port());
      channels_.push_back(std::make_unique<UdpChannel>(std::move(bound), lane, ends.peer));
    }
  }

  [[nodiscard]] std::vector<std::uint64_t> ports() const override { return ports_; }

  // A channel that only receives needs no greeting, so each datagram of such a run is a counted
  // one.
  Channels accept(const std::function<void()>& check) override {
    const Clock& clock = Clock::get();
    const Instant deadline = clock.now() + clock.ticks(setup_timeout);
    for (std::size_t lane = 0; lane < lanes_.size(); ++lane) {
      while (lanes_[lane].sends && !channels_[lane]->find_peer()) {
        if (clock.now() > deadline) {
          throw MeasureError(
              fmt::format("no datagram reached data port {}{}", ports_[lane], firewall_advice));
        }
        check();
        channels_[lane]->wait(Await::data, accept_slice);
      }
    }
    return {std::move_iterator(channels_.begin()), std::move_iterator(channels_.end())};
  }

 private:
  std::vector<ChannelSetup> lanes_;
  std::vector<std::uint64_t> ports_;
  std::vector<std::unique_ptr<UdpChannel>> channels_;
};

class Udp final : public SocketTransport {
 public:
  Udp()
      : SocketTransport("udp",
                        {.datagrams = true, .can_offload = true, .max_size = max_udp_payload}) {}

  [[nodiscard]] std::uint64_t bytes_at_server(const Plan& /*plan*/, const Flow& /*flow*/,
                                              const ChannelSetup& lane) const override {
    return UdpChannel::buffer_bytes(lane);
  }

  [[nodiscard]] std::unique_ptr<Listener> listen(std::vector<ChannelSetup> lanes, const Ends& ends,
                                                 std::optional<PortRange> ports) const override {
    return std::make_unique<UdpListener>(std::move(lanes), ends, ports);
  }

  [[nodiscard]] std::unique_ptr<DataChannel> connect(const ChannelSetup& lane, const Ends& ends,
                                                     std::uint64_t port) const override {
    host::Socket socket = open_socket(ends.peer.family(), lane);
    connect_data_socket(socket, ends, port);
    return std::make_unique<UdpChannel>(std::move(socket), lane, std::nullopt);
  }
};

}  // namespace

const Transport& udp_transport() {
  static const Udp transport;
  return transport;
}

}  // namespace weir::link
