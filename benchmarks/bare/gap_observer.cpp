// Reports how evenly UDP packets of --size bytes crossed the loopback interface, by the kernel's
// own timestamps. It prints "ready", sleeps until its input closes, then prints the result for the
// --seconds that follow the first --warmup of traffic. The ring holds that whole stretch, so
// nothing wakes this process while the sender runs.
//
// A packet socket needs CAP_NET_RAW: run this and the traffic under `unshare -rn`.

#include <linux/filter.h>
#include <linux/if_ether.h>
#include <linux/if_packet.h>
#include <net/if.h>
#include <netinet/in.h>
#include <netinet/ip.h>
#include <netinet/udp.h>
#include <sys/mman.h>

#include <array>
#include <atomic>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <stdexcept>
#include <vector>

#include "options.hpp"
#include "socket.hpp"

namespace bare {
namespace {

constexpr double gap_tolerance = 0.1;

/// Passes one byte of each IPv4 UDP packet that has `size` bytes of payload, and nothing else.
void filter_udp(const Socket& socket, std::size_t size) {
  const auto udp_length = static_cast<std::uint32_t>(sizeof(udphdr) + size);
  std::array<sock_filter, 7> code{{
      BPF_STMT(BPF_LD | BPF_B | BPF_ABS, offsetof(iphdr, protocol)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, IPPROTO_UDP, 0, 4),
      BPF_STMT(BPF_LDX | BPF_B | BPF_MSH, 0),
      BPF_STMT(BPF_LD | BPF_H | BPF_IND, offsetof(udphdr, len)),
      BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, udp_length, 0, 1),
      BPF_STMT(BPF_RET | BPF_K, 1),
      BPF_STMT(BPF_RET | BPF_K, 0),
  }};
  socket.set(SOL_SOCKET, SO_ATTACH_FILTER, sock_fprog{code.size(), code.data()});
}

/// Keeps the arrival times of the first `capacity` or more matching packets, and drops the rest.
class Capture {
 public:
  Capture(std::size_t size, std::size_t capacity)
      : socket_(socket(AF_PACKET, SOCK_DGRAM, 0)),
        bytes_((capacity * frame_bytes / block_bytes + 1) * block_bytes) {
    filter_udp(socket_, size);
    socket_.set(SOL_PACKET, PACKET_VERSION, TPACKET_V2);
    socket_.set(SOL_PACKET, PACKET_RX_RING,
                tpacket_req{block_bytes, static_cast<unsigned>(bytes_ / block_bytes), frame_bytes,
                            static_cast<unsigned>(bytes_ / frame_bytes)});
    // Bound to one protocol, a packet socket sees each looped-back packet once, on its way in.
    const sockaddr_ll loopback{.sll_family = AF_PACKET,
                               .sll_protocol = htons(ETH_P_IP),
                               .sll_ifindex = static_cast<int>(if_nametoindex("lo"))};
    checked(
        bind(socket_.descriptor(), reinterpret_cast<const sockaddr*>(&loopback), sizeof loopback),
        "bind");
    ring_ = mmap(nullptr, bytes_, PROT_READ | PROT_WRITE, MAP_SHARED, socket_.descriptor(), 0);
    checked(ring_ == MAP_FAILED ? -1 : 0, "mmap");
  }
  Capture(const Capture&) = delete;
  Capture& operator=(const Capture&) = delete;
  ~Capture() { munmap(ring_, bytes_); }

  [[nodiscard]] std::vector<std::chrono::nanoseconds> arrivals() const {
    std::vector<std::chrono::nanoseconds> times;
    for (std::size_t offset = 0; offset < bytes_; offset += frame_bytes) {
      auto& frame = *reinterpret_cast<tpacket2_hdr*>(static_cast<char*>(ring_) + offset);
      if ((std::atomic_ref(frame.tp_status).load() & TP_STATUS_USER) == 0) break;
      times.push_back(std::chrono::seconds(frame.tp_sec) + std::chrono::nanoseconds(frame.tp_nsec));
    }
    return times;
  }

 private:
  static constexpr unsigned frame_bytes = 128;
  static constexpr unsigned block_bytes = 1 << 16;

  Socket socket_;
  std::size_t bytes_;
  void* ring_ = nullptr;
};

void report(const std::vector<std::chrono::nanoseconds>& arrivals, const Options& options) {
  std::size_t gaps = 0;
  std::size_t even_gaps = 0;
  Seconds spanned{0};
  for (std::size_t index = 1; index < arrivals.size() && spanned < options.seconds; ++index) {
    if (arrivals[index - 1] - arrivals.front() < options.warmup) continue;
    const Seconds gap = arrivals[index] - arrivals[index - 1];
    spanned += gap;
    ++gaps;
    if (std::abs(gap.count() * options.rate - 1) <= gap_tolerance) ++even_gaps;
  }
  if (spanned < options.seconds) {
    throw std::runtime_error("the traffic ended early, or came at over twice the expected rate");
  }
  std::printf("{\"gaps\": %zu, \"even_gaps_percent\": %.4f, \"packets_per_second\": %.4f}\n", gaps,
              100 * static_cast<double>(even_gaps) / static_cast<double>(gaps),
              static_cast<double>(gaps) / spanned.count());
}

void observe(const Options& options) {
  const double expected_packets = options.rate * (options.warmup + options.seconds).count();
  if (expected_packets > 4e6)
    throw std::invalid_argument("the ring holds 4 million packets at most");
  const Capture capture(options.size, static_cast<std::size_t>(2 * expected_packets));
  std::puts("ready");
  std::fflush(stdout);
  while (std::getchar() != EOF) {
  }
  report(capture.arrivals(), options);
}

}  // namespace
}  // namespace bare

int main(int argc, char** argv) { return bare::run_program(argc, argv, bare::observe); }
