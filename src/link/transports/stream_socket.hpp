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

 private:
  Buffer buffer_;
  Bytes piece_;
  bool ended_ = false;
};

/// The client's first act on a connection to a port of the run's own.
void present_cookie(const host::Socket& socket, const LaneKey& key);

/// For each lane, the connection that opens with its cookie. All others are closed. It calls
/// `check` as Endpoint::connect() does.
std::vector<host::Socket> accept_lanes(const host::Socket& listener,
                                       std::span<const ChannelSetup> lanes,
                                       const std::function<void()>& check);

inline constexpr std::string_view no_connection = "no data connection reached it";

}  // namespace weir::link
