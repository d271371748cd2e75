#include <linux/tcp.h>

#include "link/plan.hpp"
#include "link/transports/stream_socket.hpp"

namespace weir::link {
namespace {

class TcpChannel final : public StreamChannel {
 public:
  TcpChannel(host::Socket connected, const ChannelSetup& setup)
      : StreamChannel(std::move(connected), setup) {
    if (setup.prompt) socket().set(IPPROTO_TCP, TCP_NODELAY, 1, "TCP_NODELAY");
  }

  static std::unique_ptr<StreamChannel> make(host::Socket socket, const ChannelSetup& setup) {
    return std::make_unique<TcpChannel>(std::move(socket), setup);
  }

  [[nodiscard]] ChannelCounters counters() const override {
    ChannelCounters counters = StreamChannel::counters();
    tcp_info info{};
    socklen_t size = sizeof info;
    if (getsockopt(socket().get(), IPPROTO_TCP, TCP_INFO, &info, &size) != 0) return counters;
    counters.retransmits = info.tcpi_total_retrans;
    // Linux 4.10 added these.
    if (size > offsetof(tcp_info, tcpi_sndbuf_limited)) {
      counters.window_limited = std::chrono::microseconds{info.tcpi_rwnd_limited};
      counters.buffer_limited = std::chrono::microseconds{info.tcpi_sndbuf_limited};
    }
    return counters;
  }
};

/// Buffers are set before the handshake, which fixes the window scale.
class Tcp final : public Transport {
 public:
  [[nodiscard]] std::string_view name() const override { return "tcp"; }
  [[nodiscard]] Traits traits() const override {
    return {.can_discard = true, .max_size = max_size};
  }

  [[nodiscard]] std::unique_ptr<Listener> listen(std::vector<ChannelSetup> lanes, const Ends& ends,
                                                 std::optional<PortRange> ports) const override {
    const auto open = [&](std::uint16_t port) -> std::optional<host::Socket> {
      host::Socket socket(ends.local.family(), SOCK_STREAM);
      ask_for_buffers(socket, lanes.front().socket_buffer);
      socket.set(SOL_SOCKET, SO_REUSEADDR, 1, "SO_REUSEADDR");
      if (!port_was_free(socket.try_bind(ends.local.with_port(port)), port)) return std::nullopt;
      if (!port_was_free(socket.try_listen(), port)) return std::nullopt;
      return socket;
    };
    host::Socket socket = on_free_port(ports, open);
    const std::uint16_t port = host::Address::local_of(socket.get()).port();
    return std::make_unique<StreamListener>(std::move(socket), port, std::move(lanes),
                                            TcpChannel::make);
  }

  [[nodiscard]] std::unique_ptr<Channel> connect(const ChannelSetup& lane, const Ends& ends,
                                                 std::uint64_t port) const override {
    host::Socket socket(ends.peer.family(), SOCK_STREAM);
    ask_for_buffers(socket, lane.socket_buffer);
    connect_data_socket(socket, ends, port);
    auto channel = TcpChannel::make(std::move(socket), lane);
    channel->present(lane.key);
    return channel;
  }
};

}  // namespace

const Transport& tcp_transport() {
  static const Tcp transport;
  return transport;
}

}  // namespace weir::link
