/// Channels on connected stream sockets, for TCP and Unix sockets alike.
#pragma once

#include "link/memory/buffer.hpp"
#include "link/transports/socket_transport.hpp"

namespace weir::link {

class StreamChannel : public SocketChannel {
 public:
  StreamChannel(host::Socket socket, const ChannelSetup& setup);

  static std::size_t buffer_bytes(const ChannelSetup& setup) {
    return setup.receives ? 1 << 20 : 0;
  }

  std::size_t send(Bytes messages) override;
  std::span<const Bytes> receive(ReadLimit limit) override;
  void finish_sending() override;
  [[nodiscard]] bool ended() const override { return ended_; }

  /// The client's first act on a new connection.
  void present(const LaneKey& key);

 private:
  Buffer buffer_;
  Bytes piece_;
  bool ended_ = false;
};

/// Takes the connections that open with a lane's cookie, and closes all others.
class StreamListener final : public Listener {
 public:
  using MakeChannel = std::unique_ptr<StreamChannel> (*)(host::Socket, const ChannelSetup&);

  StreamListener(host::Socket socket, std::uint64_t port, std::vector<ChannelSetup> lanes,
                 MakeChannel make_channel);

  [[nodiscard]] std::vector<std::uint64_t> ports() const override;
  Channels accept(const std::function<void()>& check) override;

 private:
  struct Caller {
    host::Socket socket;
    decltype(LaneKey::cookie) cookie{};
    std::size_t received = 0;
  };

  /// Reads more of a caller's cookie. True once the caller has been dealt with, either way.
  bool examine(Caller& caller, Channels& channels) const;

  host::Socket socket_;
  std::uint64_t port_;
  std::vector<ChannelSetup> lanes_;
  MakeChannel make_channel_;
};

}  // namespace weir::link
