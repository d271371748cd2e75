// The exact median round trip of a bare send and a spinning recv, over TCP or, with --udp, UDP.

#include <netinet/in.h>
#include <netinet/tcp.h>

#include <algorithm>
#include <cstdio>
#include <span>
#include <vector>

#include "options.hpp"
#include "peer_process.hpp"
#include "socket.hpp"
#include "timing.hpp"

namespace bare {
namespace {

void send_message(const Socket& socket, std::span<const char> message) {
  checked(send(socket.descriptor(), message.data(), message.size(), MSG_NOSIGNAL), "send");
}

void spin_for_message(const Socket& socket, std::span<char> message) {
  while (!message.empty()) {
    const ssize_t bytes = recv(socket.descriptor(), message.data(), message.size(), MSG_DONTWAIT);
    message = message.subspan(static_cast<std::size_t>(checked_poll(bytes, "recv")));
  }
}

void echo_forever(const Socket& socket, std::span<char> message) {
  for (;;) {
    spin_for_message(socket, message);
    send_message(socket, message);
  }
}

/// Times round trips for `length`, and at least one.
std::vector<Clock::duration> time_round_trips(const Socket& socket, std::span<char> message,
                                              Seconds length) {
  std::vector<Clock::duration> samples;
  const auto deadline = Clock::now() + length;
  for (;;) {
    const auto sent = Clock::now();
    send_message(socket, message);
    spin_for_message(socket, message);
    const auto answered = Clock::now();
    samples.push_back(answered - sent);
    if (answered >= deadline) return samples;
  }
}

double median_ns(std::vector<Clock::duration> samples) {
  std::sort(samples.begin(), samples.end());
  const auto middle_two = samples[(samples.size() - 1) / 2] + samples[samples.size() / 2];
  return std::chrono::duration<double, std::nano>(middle_two).count() / 2;
}

void measure(const Options& options) {
  const Link link = options.udp ? open_udp_link() : open_tcp_link();
  if (!options.udp) {
    link.client.set(IPPROTO_TCP, TCP_NODELAY, 1);
    link.server.set(IPPROTO_TCP, TCP_NODELAY, 1);
  }
  std::vector<char> message(options.size, 'x');
  const PeerProcess echo(options.server_cpu, [&] { echo_forever(link.server, message); });
  pin_to(options.client_cpu);

  time_round_trips(link.client, message, options.warmup);
  std::printf("{\"rtt_p50_ns\": %.1f}\n",
              median_ns(time_round_trips(link.client, message, options.seconds)));
}

}  // namespace
}  // namespace bare

int main(int argc, char** argv) { return bare::run_program(argc, argv, bare::measure); }
