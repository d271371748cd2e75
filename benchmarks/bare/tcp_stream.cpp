// TCP throughput from a bare loop of send and recv. With --discard the receiver skips the copy.

#include <cstdio>
#include <vector>

#include "options.hpp"
#include "peer_process.hpp"
#include "socket.hpp"
#include "timing.hpp"

namespace bare {
namespace {

void send_forever(const Socket& socket, std::size_t size) {
  const std::vector<char> message(size, 'x');
  for (;;) checked(send(socket.descriptor(), message.data(), size, MSG_NOSIGNAL), "send");
}

void measure(const Options& options) {
  const Link link = open_tcp_link();
  const PeerProcess sender(options.client_cpu, [&] { send_forever(link.client, options.size); });
  pin_to(options.server_cpu);

  std::vector<char> buffer(options.size);
  const int flags = MSG_DONTWAIT | (options.discard ? MSG_TRUNC : 0);
  const double bytes_per_second = warmed_rate(options, [&] {
    return static_cast<std::size_t>(
        checked_poll(recv(link.server.descriptor(), buffer.data(), buffer.size(), flags), "recv"));
  });
  std::printf("{\"received_bits_per_second\": %.0f}\n", 8 * bytes_per_second);
}

}  // namespace
}  // namespace bare

int main(int argc, char** argv) { return bare::run_program(argc, argv, bare::measure); }
