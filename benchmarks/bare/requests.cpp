// Requests a second over many TCP connections, with epoll or, with --uring, io_uring. Both ends
// spin, and answer what arrives with as many bytes.

#include <liburing.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/resource.h>

#include <array>
#include <cstdio>
#include <vector>

#include "options.hpp"
#include "peer_process.hpp"
#include "socket.hpp"
#include "timing.hpp"

namespace bare {
namespace {

/// Each call answers the news so far, and returns how many bytes that was.
class EpollLoop {
 public:
  EpollLoop(const std::vector<int>& sockets, std::size_t size) : buffer_(size) {
    for (const int socket : sockets) {
      epoll_event event{EPOLLIN | EPOLLET, {.fd = socket}};
      checked(epoll_ctl(epoll_, EPOLL_CTL_ADD, socket, &event), "epoll_ctl");
    }
  }

  std::size_t operator()() {
    const int count = checked(epoll_wait(epoll_, events_.data(), batch, 0), "epoll_wait");
    std::size_t total = 0;
    for (std::size_t index = 0; index < static_cast<std::size_t>(count); ++index) {
      const int socket = events_[index].data.fd;
      const auto bytes = static_cast<std::size_t>(
          checked_poll(recv(socket, buffer_.data(), buffer_.size(), MSG_DONTWAIT), "recv"));
      checked(send(socket, buffer_.data(), bytes, MSG_NOSIGNAL), "send");
      total += bytes;
    }
    return total;
  }

 private:
  static constexpr int batch = 64;

  int epoll_ = checked(epoll_create1(0), "epoll_create1");
  std::array<epoll_event, batch> events_{};
  std::vector<char> buffer_;
};

/// The same with registered descriptors, multishot receives, and one system call for each batch.
class UringLoop {
 public:
  UringLoop(const std::vector<int>& sockets, std::size_t size) : buffer_(size) {
    require(io_uring_queue_init(entries, &ring_,
                                IORING_SETUP_SINGLE_ISSUER | IORING_SETUP_DEFER_TASKRUN));
    const auto count = static_cast<unsigned>(sockets.size());
    require(io_uring_register_files(&ring_, sockets.data(), count));
    io_uring_buf_reg offer{.ring_addr = reinterpret_cast<std::uintptr_t>(buffers_),
                           .ring_entries = entries};
    require(io_uring_register_buf_ring(&ring_, &offer, 0));
    for (unsigned index = 0; index < entries; ++index) offer_buffer();
    for (int place = 0; place < static_cast<int>(count); ++place) receive_on(place);
  }

  std::size_t operator()() {
    require(io_uring_submit_and_get_events(&ring_));
    std::size_t total = 0;
    io_uring_cqe* news = nullptr;
    for (int count = 0; count < batch && io_uring_peek_cqe(&ring_, &news) == 0; ++count) {
      const auto bytes = static_cast<std::size_t>(require(news->res));
      const auto place = static_cast<int>(news->user_data);
      if ((news->flags & IORING_CQE_F_MORE) == 0) receive_on(place);
      io_uring_cqe_seen(&ring_, news);
      offer_buffer();
      io_uring_sqe* answer = io_uring_get_sqe(&ring_);
      io_uring_prep_send(answer, place, buffer_.data(), bytes, MSG_NOSIGNAL);
      answer->flags = IOSQE_FIXED_FILE | IOSQE_CQE_SKIP_SUCCESS;
      total += bytes;
    }
    return total;
  }

 private:
  /// More than the most connections.
  static constexpr unsigned entries = 8192;
  static constexpr int batch = 64;

  static int require(int result) {
    if (result < 0) throw std::system_error(-result, std::generic_category(), "io_uring");
    return result;
  }

  /// Nobody reads the bytes, so one buffer serves every time.
  void offer_buffer() {
    io_uring_buf_ring_add(buffers_, buffer_.data(), static_cast<unsigned>(buffer_.size()), 0,
                          entries - 1, 0);
    io_uring_buf_ring_advance(buffers_, 1);
  }

  void receive_on(int place) {
    io_uring_sqe* request = io_uring_get_sqe(&ring_);
    io_uring_prep_recv_multishot(request, place, nullptr, 0, 0);
    request->flags = IOSQE_FIXED_FILE | IOSQE_BUFFER_SELECT;
    request->user_data = static_cast<unsigned>(place);
  }

  io_uring ring_{};
  io_uring_buf_ring* buffers_ = static_cast<io_uring_buf_ring*>(
      mmap(nullptr, entries * sizeof(io_uring_buf), PROT_READ | PROT_WRITE,
           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
  std::vector<char> buffer_;
};

template <class Loop>
void measure_with(const Options& options) {
  rlimit descriptors{};
  checked(getrlimit(RLIMIT_NOFILE, &descriptors), "getrlimit");
  descriptors.rlim_cur = descriptors.rlim_max;
  checked(setrlimit(RLIMIT_NOFILE, &descriptors), "setrlimit");

  const std::vector<char> request(options.size);
  std::vector<Link> links;
  std::vector<int> clients;
  std::vector<int> servers;
  while (links.size() < options.connections) {
    const Link& link = links.emplace_back(open_tcp_link());
    link.client.set(IPPROTO_TCP, TCP_NODELAY, 1);
    link.server.set(IPPROTO_TCP, TCP_NODELAY, 1);
    clients.push_back(link.client.descriptor());
    servers.push_back(link.server.descriptor());
    checked(send(clients.back(), request.data(), request.size(), MSG_NOSIGNAL), "send");
  }
  const PeerProcess server(options.server_cpu, [&] {
    for (Loop loop(servers, options.size);;) loop();
  });
  pin_to(options.client_cpu);
  Loop loop(clients, options.size);
  std::printf("{\"requests_per_second\": %.0f}\n",
              warmed_rate(options, std::ref(loop)) / static_cast<double>(options.size));
}

void measure(const Options& options) {
  options.uring ? measure_with<UringLoop>(options) : measure_with<EpollLoop>(options);
}

}  // namespace
}  // namespace bare

int main(int argc, char** argv) { return bare::run_program(argc, argv, bare::measure); }
