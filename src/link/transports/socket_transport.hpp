/// What the transports on sockets share. The client opens every connection.
#pragma once

#include "host/socket.hpp"
#include "link/transports/transport.hpp"

namespace weir::link {

/// A server's address for a lane is a port, or empty for the one that the client has already
/// called, which a router may know under another number than the server does.
class SocketEndpoint : public Endpoint {
 public:
  explicit SocketEndpoint(EndSetup setup) : setup_(std::move(setup)) {}

  Channels connect(std::span<const std::string> peer, const std::function<void()>& check) final;
  [[nodiscard]] Fields parameters(std::size_t flow) const final;
  [[nodiscard]] std::optional<PortTraffic> traffic() const final;

 protected:
  /// The halves of connect(). If a client's channel `greets`, greet() it until the server is ready.
  virtual Channels accept(std::span<const std::string> peer,
                          const std::function<void()>& check) = 0;
  virtual Channels call(std::span<const std::string> peer) = 0;

  [[nodiscard]] const EndSetup& setup() const { return setup_; }
  [[nodiscard]] bool is_server() const { return setup_.side == Side::server; }
  /// The peer's host, at the port that it gave as `address`.
  [[nodiscard]] host::Address peer_at(const std::string& address) const;
  /// A socket of this end's family, with the plan's buffers and marks.
  [[nodiscard]] host::Socket open_socket(int type, int protocol = 0) const;
  /// Sets those on a socket that was opened elsewhere.
  void configure(const host::Socket& socket) const;

 private:
  EndSetup setup_;
};

inline constexpr const char* firewall_advice =
    "; if a firewall is in the way, open the server's port for TCP and UDP, or open a range and "
    "give it to weir serve --data-ports";

class SocketChannel : public DataChannel {
 public:
  void wait(Await what, Seconds timeout) override;
  /// The buffer sizes that the kernel granted.
  [[nodiscard]] ChannelCounters counters() const override;
  Glance glance() override;

  [[nodiscard]] std::optional<int> descriptor() const override { return socket_.get(); }

 protected:
  explicit SocketChannel(host::Socket socket) : socket_(std::move(socket)) {}

  [[nodiscard]] const host::Socket& socket() const { return socket_; }

 private:
  host::Socket socket_;
};

/// What its buffers hold now.
std::uint64_t bytes_in_kernel(const host::Socket& socket);

/// The interface that has this end's address. Nothing if that is no port, as loopback is not.
std::optional<PortTraffic> traffic_at(const Ends& ends);

/// Sets the byte that holds the DSCP.
void mark_traffic(const host::Socket& socket, const Ends& ends, std::uint64_t traffic_class);

/// With a `size`, asks for send and receive buffers of that many bytes.
void ask_for_buffers(const host::Socket& socket, std::optional<std::uint64_t> size);

/// The number in an address of a lane. Throws MeasureError.
std::uint64_t port_in(const std::string& address);

/// Throws MeasureError unless `error`, from connecting to `peer`, is 0.
void check_reached(int error, const host::Address& peer);

/// A socket from `open`, bound to the first free port of the range, or to any port without one. A
/// stream socket listens too. Waits a moment for a port to come free.
host::Socket on_free_port(const host::Address& address, std::optional<PortRange> ports,
                          const std::function<host::Socket()>& open);

}  // namespace weir::link
