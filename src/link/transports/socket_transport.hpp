/// What the transports on sockets share. A server listens on a port for each lane, and its client
/// connects to it.
#pragma once

#include "host/socket.hpp"
#include "link/transports/transport.hpp"

namespace weir::link {

/// The server's side of channels that are being set up.
class Listener {
 public:
  virtual ~Listener() = default;

  /// For each lane, the number that the client passes to SocketTransport::connect().
  [[nodiscard]] virtual std::vector<std::uint64_t> ports() const = 0;
  /// Blocks until every channel that sends has seen its cookie. Throws after setup_timeout.
  /// Meanwhile it calls `check` every accept_slice, which throws if the client has gone.
  virtual Channels accept(const std::function<void()>& check) = 0;
};

class SocketTransport : public Transport {
 public:
  using Transport::Transport;

  [[nodiscard]] std::unique_ptr<Endpoint> open(const EndSetup& setup) const final;

  [[nodiscard]] virtual std::unique_ptr<Listener> listen(std::vector<ChannelSetup> lanes,
                                                         const Ends& ends,
                                                         std::optional<PortRange> ports) const = 0;
  /// If the channel receives datagrams, greet() it until the server has accepted.
  [[nodiscard]] virtual std::unique_ptr<DataChannel> connect(const ChannelSetup& lane,
                                                             const Ends& ends,
                                                             std::uint64_t port) const = 0;
};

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
