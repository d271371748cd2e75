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

class UnixEndpoint final : public SocketEndpoint {
 public:
  explicit UnixEndpoint(const EndSetup& given) : SocketEndpoint(given) {
    if (!is_server()) return;
    const sockaddr_un address = address_of(number_);
    checked(::bind(listener_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
            "cannot open a Unix socket");
    checked(::listen(listener_.get(), SOMAXCONN), "cannot open a Unix socket");
  }

  [[nodiscard]] std::vector<std::string> addresses() const override {
    return {setup().lanes.size(), is_server() ? std::to_string(number_) : ""};
  }

 private:
  Channels accept(std::span<const std::string> /*peer*/,
                  const std::function<void()>& check) override {
    const host::Socket listener = std::move(listener_);
    Channels channels;
    for (host::Socket& socket : accept_lanes(listener, setup().lanes, check)) {
      add_channel(channels, std::move(socket));
    }
    return channels;
  }

  Channels call(std::span<const std::string> peer) override {
    Channels channels;
    for (const std::string& number : peer) {
      host::Socket socket(AF_UNIX, SOCK_STREAM);
      const sockaddr_un address = address_of(port_in(number));
      if (const int error = socket.try_connect(reinterpret_cast<const sockaddr*>(&address),
                                               sizeof address, setup_timeout)) {
        throw MeasureError(describe_errno("cannot reach the server's Unix socket", error) +
                           "; both ends must be in one network namespace of one host");
      }
      present_cookie(socket, setup().lanes[channels.size()].key);
      add_channel(channels, std::move(socket));
    }
    return channels;
  }

  void add_channel(Channels& channels, host::Socket socket) const {
    configure(socket);
    const ChannelSetup& lane = setup().lanes[channels.size()];
    channels.push_back(std::make_unique<StreamChannel>(std::move(socket), lane));
  }

  host::Socket listener_{AF_UNIX, SOCK_STREAM};
  std::uint64_t number_ = std::random_device{}();
};

class Unix final : public Transport {
 public:
  Unix() : Transport("unix", {.uses_network = false, .max_size = max_size}) {}

  [[nodiscard]] std::uint64_t bytes_at_server(const Plan& /*plan*/, const Flow& /*flow*/,
                                              const ChannelSetup& lane) const override {
    return StreamChannel::buffer_bytes(lane);
  }

  [[nodiscard]] std::unique_ptr<Endpoint> open(const EndSetup& setup) const override {
    return std::make_unique<UnixEndpoint>(setup);
  }
};

}  // namespace

const Transport& unix_transport() {
  static const Unix transport;
  return transport;
}

}  // namespace weir::link
