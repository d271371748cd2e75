/// What the channels of all socket transports share.
#pragma once

#include <functional>

#include "host/socket.hpp"
#include "link/transports/socket_transport.hpp"

namespace weir::link {

inline constexpr const char* firewall_advice =
    "; if a firewall is in the way, open a range and give it to weir serve --data-ports";

class SocketChannel : public DataChannel {
 public:
  void wait(Await what, Seconds timeout) override;
  /// The buffer sizes that the kernel granted.
  [[nodiscard]] ChannelCounters counters() const override;

  [[nodiscard]] std::optional<int> descriptor() const override { return socket_.get(); }

 protected:
  explicit SocketChannel(host::Socket socket) : socket_(std::move(socket)) {}

  [[nodiscard]] const host::Socket& socket() const { return socket_; }

 private:
  host::Socket socket_;
};

/// With a `size`, asks for send and receive buffers of that many bytes.
void ask_for_buffers(const host::Socket& socket, std::optional<std::uint64_t> size);

/// A client's socket, connected from the control connection's address.
void connect_data_socket(const host::Socket& socket, const Ends& ends, std::uint64_t port);

/// A socket from `open`, bound to the first free port of the range, or to any port without one. A
/// stream socket listens too. Waits a moment for a port to come free.
host::Socket on_free_port(const host::Address& address, std::optional<PortRange> ports,
                          const std::function<host::Socket()>& open);

}  // namespace weir::link
