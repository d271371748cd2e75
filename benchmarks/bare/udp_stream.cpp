// UDP throughput from a bare loop of sendmmsg and a spinning recvmmsg. Every packet carries a
// sequence number, and the receiver reads each one. --offload adds UDP_SEGMENT and UDP_GRO.

#include <netinet/in.h>
#include <netinet/udp.h>

#include <algorithm>
#include <cinttypes>
#include <cstdint>
#include <cstdio>
#include <cstring>
#include <span>
#include <stdexcept>
#include <vector>

#include "options.hpp"
#include "peer_process.hpp"
#include "socket.hpp"
#include "timing.hpp"

namespace bare {
namespace {

constexpr std::size_t largest_datagram = 65'507;
constexpr int receive_buffer_bytes = 4 << 20;
// Anything from 32 KiB to 1 MiB a call moves the rate by about 2%; one buffer a call costs up to
// 9%.
constexpr std::size_t batch_bytes = 256 << 10;
constexpr std::size_t most_buffers = 64;

/// Equal buffers, side by side in memory, with the headers that sendmmsg and recvmmsg take.
class Batch {
 public:
  Batch(std::size_t count, std::size_t length)
      : bytes_(count * length, 'x'), vectors_(count), headers_(count) {
    for (std::size_t index = 0; index < count; ++index) {
      vectors_[index] = {&bytes_[index * length], length};
      headers_[index].msg_hdr = {.msg_iov = &vectors_[index], .msg_iovlen = 1};
    }
  }

  std::span<char> bytes() { return bytes_; }

  /// Blocks until buffers are sent, and returns how many.
  std::size_t send(const Socket& socket) {
    return static_cast<std::size_t>(
        checked(sendmmsg(socket.descriptor(), headers_.data(), count(), 0), "sendmmsg"));
  }

  /// Never blocks. Returns how many buffers it filled.
  std::size_t receive(const Socket& socket) {
    return static_cast<std::size_t>(
        checked_poll(recvmmsg(socket.descriptor(), headers_.data(), count(), MSG_DONTWAIT, nullptr),
                     "recvmmsg"));
  }

  [[nodiscard]] std::span<const char> received(std::size_t index) const {
    return {static_cast<const char*>(vectors_[index].iov_base), headers_[index].msg_len};
  }

 private:
  [[nodiscard]] unsigned count() const { return static_cast<unsigned>(headers_.size()); }

  std::vector<char> bytes_;
  std::vector<iovec> vectors_;
  std::vector<mmsghdr> headers_;
};

/// The most packets of `size` bytes that one buffer may hold: the kernel takes 128, or 64 if older.
std::size_t most_segments(std::size_t size) {
  const std::size_t wanted = std::min<std::size_t>(128, largest_datagram / size);
  const Link trial = open_udp_link();
  trial.client.set(SOL_UDP, UDP_SEGMENT, static_cast<int>(size));
  const std::vector<char> buffer(wanted * size);
  const bool accepted = send(trial.client.descriptor(), buffer.data(), buffer.size(), 0) > 0;
  return accepted ? wanted : std::min<std::size_t>(wanted, 64);
}

void send_forever(const Socket& socket, Batch& batch, std::size_t size, std::size_t segments) {
  const std::span<char> bytes = batch.bytes();
  for (std::uint64_t first = 0;; first += segments * batch.send(socket)) {
    std::uint64_t sequence = first;
    for (std::size_t offset = 0; offset < bytes.size(); offset += size, ++sequence) {
      std::memcpy(&bytes[offset], &sequence, sizeof sequence);
    }
  }
}

/// Counts the holes in a rising sequence.
struct Holes {
  std::uint64_t expected = 0;
  std::uint64_t missing = 0;

  /// Reads the number of each `size`-byte packet in `buffer`, and returns how many there were.
  std::size_t read(std::span<const char> buffer, std::size_t size) {
    std::size_t packets = 0;
    for (std::size_t offset = 0; offset + size <= buffer.size(); offset += size, ++packets) {
      std::uint64_t sequence = 0;
      std::memcpy(&sequence, &buffer[offset], sizeof sequence);
      if (sequence > expected) missing += sequence - expected;
      expected = sequence + 1;
    }
    return packets;
  }
};

void measure(const Options& options) {
  const std::size_t size = options.size;
  if (size > largest_datagram) throw std::invalid_argument("--size is too large for a datagram");
  const Link link = open_udp_link();
  link.server.set(SOL_SOCKET, SO_RCVBUF, receive_buffer_bytes);
  if (options.offload) {
    link.client.set(SOL_UDP, UDP_SEGMENT, static_cast<int>(size));
    link.server.set(SOL_UDP, UDP_GRO, 1);
  }
  const std::size_t segments = options.offload ? most_segments(size) : 1;
  const std::size_t length = segments * size;
  Batch batch(std::min(most_buffers, batch_bytes / length), length);

  const PeerProcess sender(options.client_cpu,
                           [&] { send_forever(link.client, batch, size, segments); });
  pin_to(options.server_cpu);

  Holes holes;
  const double packets_per_second = warmed_rate(options, [&] {
    std::size_t packets = 0;
    const std::size_t filled = batch.receive(link.server);
    for (std::size_t index = 0; index < filled; ++index) {
      packets += holes.read(batch.received(index), size);
    }
    return packets;
  });
  std::printf("{\"received_packets_per_second\": %.0f, \"lost_packets_with_warmup\": %" PRIu64
              "}\n",
              packets_per_second, holes.missing);
}

}  // namespace
}  // namespace bare

int main(int argc, char** argv) { return bare::run_program(argc, argv, bare::measure); }
