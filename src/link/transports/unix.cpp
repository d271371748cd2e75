// Unix stream sockets. Their names are abstract, so no file is left behind, and they reach as far
// as the network namespace does.

#include <sys/un.h>

#include <random>
#include <string>

#include "link/plan.hpp"
#include "link/transports/stream_socket.hpp"

namespace weir::link {
namespace {

sockaddr_un address_of(std::uint64_t number) {
  sockaddr_un address{.sun_family = AF_UNIX};
  ("weir-" + std::to_string(number)).copy(address.sun_path + 1, sizeof address.sun_path - 1);
  return address;
}

std::unique_ptr<StreamChannel> make_channel(host::Socket socket, const ChannelSetup& setup) {
  // An accepted Unix socket does not inherit the listener's buffers.
  ask_for_buffers(socket, setup.socket_buffer);
  return std::make_unique<StreamChannel>(std::move(socket), setup);
}

class Unix final : public SocketTransport {
 public:
  Unix() : SocketTransport("unix", {.uses_network = false, .max_size = max_size}) {}

  [[nodiscard]] std::uint64_t bytes_at_server(const Plan& /*plan*/, const Flow& /*flow*/,
                                              const ChannelSetup& lane) const override {
    return StreamChannel::buffer_bytes(lane);
  }

  [[nodiscard]] std::unique_ptr<Listener> listen(
      std::vector<ChannelSetup> lanes, const Ends& /*ends*/,
      std::optional<PortRange> /*ports*/) const override {
    host::Socket socket(AF_UNIX, SOCK_STREAM);
    const std::uint64_t number = std::random_device{}();
    const sockaddr_un address = address_of(number);
    checked(::bind(socket.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
            "cannot open a Unix socket");
    checked(::listen(socket.get(), SOMAXCONN), "cannot open a Unix socket");
    return std::make_unique<StreamListener>(std::move(socket), number, std::move(lanes),
                                            make_channel);
  }

  [[nodiscard]] std::unique_ptr<DataChannel> connect(const ChannelSetup& lane, const Ends& /*ends*/,
                                                     std::uint64_t port) const override {
    host::Socket socket(AF_UNIX, SOCK_STREAM);
    const sockaddr_un address = address_of(port);
    if (const int error = socket.try_connect(reinterpret_cast<const sockaddr*>(&address),
                                             sizeof address, setup_timeout)) {
      throw MeasureError(describe_errno("cannot reach the server's Unix socket", error) +
                         "; both ends must be in one network namespace of one host");
    }
    auto channel = make_channel(std::move(socket), lane);
    channel->present(lane.key);
    return channel;
  }
};

}  // namespace

const Transport& unix_transport() {
  static const Unix transport;
  return transport;
}

}  // namespace weir::link
