#include "link/transports/socket_channel.hpp"

#include <thread>

#include <fmt/core.h>

namespace weir::link {

void SocketChannel::wait(Await what, Seconds timeout) {
  const int events = (what != Await::room ? POLLIN : 0) | (what != Await::data ? POLLOUT : 0);
  socket_.wait(static_cast<short>(events), timeout);
}

ChannelCounters SocketChannel::counters() const {
  return {.send_buffer = socket_.option(SOL_SOCKET, SO_SNDBUF),
          .receive_buffer = socket_.option(SOL_SOCKET, SO_RCVBUF)};
}

void ask_for_buffers(const host::Socket& socket, std::optional<std::uint64_t> size) {
  if (!size) return;
  socket.set(SOL_SOCKET, SO_SNDBUF, static_cast<int>(*size), "the send buffer");
  socket.set(SOL_SOCKET, SO_RCVBUF, static_cast<int>(*size), "the receive buffer");
}

void connect_data_socket(const host::Socket& socket, const Ends& ends, std::uint64_t port) {
  const host::Address server = ends.peer.with_port(static_cast<std::uint16_t>(port));
  int error = socket.try_bind(ends.local.with_port(0));
  if (error == 0) error = socket.try_connect(server.raw(), server.raw_size(), setup_timeout);
  if (error != 0) {
    throw MeasureError(
        describe_errno(fmt::format("cannot reach data port {} of {}", port, server.text()), error) +
        firewall_advice);
  }
}

host::Socket on_free_port(const host::Address& address, std::optional<PortRange> ports,
                          const std::function<host::Socket()>& open) {
  const PortRange range = ports.value_or(PortRange{});
  for (int attempt = 0; attempt < 20; ++attempt) {
    for (unsigned port = range.first; port <= range.last; ++port) {
      host::Socket socket = open();
      int error = socket.try_bind(address.with_port(static_cast<std::uint16_t>(port)));
      if (error == 0 && socket.option(SOL_SOCKET, SO_TYPE) == SOCK_STREAM) {
        error = socket.try_listen();
      }
      if (error == 0) return socket;
      if (error == EADDRINUSE) continue;
      throw MeasureError(describe_errno(fmt::format("cannot open data port {}", port), error));
    }
    std::this_thread::sleep_for(std::chrono::milliseconds{25});
  }
  throw MeasureError(
      fmt::format("data ports {} to {} are all in use; UDP needs one for each stream, so widen "
                  "weir serve --data-ports",
                  range.first, range.last));
}

}  // namespace weir::link
