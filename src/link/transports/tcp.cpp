#include <linux/sock_diag.h>
#include <linux/tcp.h>

#include <algorithm>
#include <cmath>

#include "link/plan.hpp"
#include "link/transports/stream_socket.hpp"

namespace weir::link {
namespace {

class TcpChannel final : public StreamChannel {
 public:
  TcpChannel(host::Socket connected, const ChannelSetup& setup)
      : StreamChannel(std::move(connected), setup) {
    if (setup.prompt) socket().set(IPPROTO_TCP, TCP_NODELAY, 1, "TCP_NODELAY");
    if (setup.sends && !setup.receives) set_unsent_limit(least_unsent);
  }

  static std::unique_ptr<StreamChannel> make(host::Socket socket, const ChannelSetup& setup) {
    return std::make_unique<TcpChannel>(std::move(socket), setup);
  }

  std::size_t send(Bytes messages) override {
    const std::size_t sent = StreamChannel::send(messages);
    if (sent < messages.size() && unsent_limit_ > 0) fit_unsent_limit();
    return sent;
  }

  [[nodiscard]] ChannelCounters counters() const override {
    ChannelCounters counters = StreamChannel::counters();
    tcp_info info{};
    socklen_t size = sizeof info;
    if (getsockopt(socket().get(), IPPROTO_TCP, TCP_INFO, &info, &size) != 0) return counters;
    counters.retransmits = info.tcpi_total_retrans;
    // Linux 4.10 added these.
    if (size > offsetof(tcp_info, tcpi_sndbuf_limited)) {
      counters.most_bytes_in = most_bytes_in(info);
      counters.window_limited = std::chrono::microseconds{info.tcpi_rwnd_limited};
      counters.buffer_limited = std::chrono::microseconds{info.tcpi_sndbuf_limited};
    }
    return counters;
  }

 private:
  static constexpr int least_unsent = 16 << 10;
  static constexpr double unsent_seconds = 0.02;

  /// The count of segments takes in those that wait behind a gap. But what a hypervisor or a NIC
  /// has merged counts as one segment, and then only the bytes that came in order can be believed.
  std::uint64_t most_bytes_in(const tcp_info& info) const {
    const std::uint32_t segments = info.tcpi_data_segs_in - last_.segments;
    const std::uint64_t by_segments = std::uint64_t{segments} * info.tcpi_advmss;
    const std::uint64_t in_order = info.tcpi_bytes_received - last_.in_order;
    last_ = {info.tcpi_data_segs_in, info.tcpi_bytes_received,
             socket().memory(SK_MEMINFO_RMEM_ALLOC).value_or(0),
             last_.most + (by_segments + last_.held >= in_order ? by_segments : in_order)};
    return last_.most;
  }

  /// A socket buffer can hold many seconds of a slow link. The sender would then run that far
  /// ahead, and each stream's window would cross the link at another time. So what waits unsent is
  /// held to 20 ms at the rate so far; what is in flight is not limited.
  void fit_unsent_limit() {
    tcp_info info{};
    socklen_t size = sizeof info;
    if (getsockopt(socket().get(), IPPROTO_TCP, TCP_INFO, &info, &size) != 0) return;
    // The kernel counts this time in ticks of up to 4 ms.
    const double rate = static_cast<double>(info.tcpi_bytes_acked) /
                        (static_cast<double>(info.tcpi_busy_time) * 1e-6 + 0.004);
    const double wanted = std::clamp<double>(rate * unsent_seconds, least_unsent, 1 << 30);
    if (std::abs(wanted / unsent_limit_ - 1) > 0.25) set_unsent_limit(static_cast<int>(wanted));
  }

  void set_unsent_limit(int bytes) {
    unsent_limit_ = socket().try_set(IPPROTO_TCP, TCP_NOTSENT_LOWAT, bytes) ? bytes : 0;
  }

  int unsent_limit_ = 0;
  /// What had arrived when counters() was last called.
  mutable struct {
    std::uint32_t segments = 0;
    std::uint64_t in_order = 0;
    /// The socket's memory, which is more than can have waited behind a gap.
    std::uint64_t held = 0;
    std::uint64_t most = 0;
  } last_;
};

/// Buffers are set before the handshake, which fixes the window scale.
class Tcp final : public SocketTransport {
 public:
  Tcp() : SocketTransport("tcp", {.can_discard = true, .max_size = max_size}) {}

  [[nodiscard]] std::uint64_t bytes_at_server(const Plan& /*plan*/, const Flow& /*flow*/,
                                              const ChannelSetup& lane) const override {
    return StreamChannel::buffer_bytes(lane);
  }

  [[nodiscard]] std::unique_ptr<Listener> listen(std::vector<ChannelSetup> lanes, const Ends& ends,
                                                 std::optional<PortRange> ports) const override {
    const auto open = [&] {
      host::Socket socket(ends.local.family(), SOCK_STREAM);
      ask_for_buffers(socket, lanes.front().socket_buffer);
      socket.set(SOL_SOCKET, SO_REUSEADDR, 1, "SO_REUSEADDR");
      return socket;
    };
    host::Socket socket = on_free_port(ends.local, ports, open);
    const std::uint16_t port = host::Address::local_of(socket.get()).port();
    return std::make_unique<StreamListener>(std::move(socket), port, std::move(lanes),
                                            TcpChannel::make);
  }

  [[nodiscard]] std::unique_ptr<DataChannel> connect(const ChannelSetup& lane, const Ends& ends,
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
