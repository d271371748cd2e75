/// A transport whose server listens on a port for each lane, and whose client connects to it.
#pragma once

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

}  // namespace weir::link
