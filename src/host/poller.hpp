/// Tells which of many sockets have news, at a cost that does not grow with their number.
#pragma once

#include <sys/epoll.h>

#include <array>

#include "host/socket.hpp"

namespace weir::host {

class Poller {
 public:
  struct News {
    std::uint32_t tag = 0;
    /// Input, its end, or an error. Otherwise it is only room to send.
    bool readable = false;
    /// The peer will send no more.
    bool ended = false;
  };

  /// Each change is told once, so read or write until the socket would block. Closing it ends that.
  void watch_changes(const Socket& socket, std::uint32_t tag) const {
    add(socket.get(), EPOLLIN | EPOLLOUT | EPOLLRDHUP | EPOLLET, tag);
  }
  /// It is told for as long as there is input.
  void watch_input(int descriptor, std::uint32_t tag) const { add(descriptor, EPOLLIN, tag); }

  /// Does not wait.
  std::optional<News> next() {
    if (told_ == count_) {
      const int count = epoll_wait(descriptor_.get(), batch_.data(), batch_size, 0);
      count_ = static_cast<std::size_t>(std::max(count, 0));
      told_ = 0;
      if (count_ == 0) return std::nullopt;
    }
    const epoll_event event = batch_[told_++];
    return News{event.data.u32, (event.events & ~std::uint32_t{EPOLLOUT}) != 0,
                (event.events & (EPOLLRDHUP | EPOLLHUP | EPOLLERR)) != 0};
  }

  /// For when next() has given nothing. epoll_wait() could only wait whole milliseconds.
  void wait(Seconds timeout) const {
    pollfd descriptor{descriptor_.get(), POLLIN, 0};
    wait_for({&descriptor, 1}, timeout);
  }

 private:
  static constexpr int batch_size = 64;

  void add(int descriptor, std::uint32_t events, std::uint32_t tag) const {
    epoll_event event{events, {.u32 = tag}};
    checked(epoll_ctl(descriptor_.get(), EPOLL_CTL_ADD, descriptor, &event),
            "cannot watch a connection");
  }

  Descriptor descriptor_{checked(epoll_create1(EPOLL_CLOEXEC), "cannot open an epoll descriptor")};
  std::array<epoll_event, batch_size> batch_{};
  std::size_t count_ = 0;
  std::size_t told_ = 0;
};

}  // namespace weir::host
