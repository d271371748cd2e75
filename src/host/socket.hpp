/// A socket that never blocks, and is closed on exec.
#pragma once

#include <poll.h>
#include <sys/syscall.h>

#include <optional>
#include <span>
#include <string_view>

#include <weir/clock.hpp>

#include "core/descriptor.hpp"
#include "host/address.hpp"

namespace weir::host {

/// Waits until one of `descriptors` is ready, a signal comes or `timeout` passes. True if ready.
bool wait_for(std::span<pollfd> descriptors, Seconds timeout);

class Socket {
 public:
  Socket(int family, int type);

  [[nodiscard]] int get() const { return descriptor_.get(); }

  /// Throws MeasureError, which names the option as `what`.
  void set(int level, int name, int value, std::string_view what) const;
  /// False if the kernel refuses.
  bool try_set(int level, int name, int value) const;
  [[nodiscard]] std::optional<int> option(int level, int name) const;

  /// These return 0, or the errno value.
  [[nodiscard]] int try_bind(const Address& address) const;
  [[nodiscard]] int try_listen() const;
  [[nodiscard]] int try_connect(const sockaddr* address, socklen_t size, Seconds timeout) const;

  /// send() and recv() for measured loops. The C library's own are cancellation points, which in a
  /// process with threads costs two locked instructions a call.
  [[nodiscard]] ssize_t send(const void* data, std::size_t size) const {
    return syscall(SYS_sendto, long{get()}, data, size, long{MSG_NOSIGNAL}, nullptr, 0L);
  }
  [[nodiscard]] ssize_t receive(void* data, std::size_t size, long flags) const {
    return syscall(SYS_recvfrom, long{get()}, data, size, flags, nullptr, nullptr);
  }

  /// Nothing if no connection is waiting, or it cannot be taken.
  [[nodiscard]] std::optional<Socket> accept() const;
  bool wait(short events, Seconds timeout) const;

 private:
  explicit Socket(Descriptor descriptor) : descriptor_(std::move(descriptor)) {}

  Descriptor descriptor_;
};

/// True if a call failed only because it would have had to wait.
inline bool would_block() { return errno == EAGAIN || errno == EINTR; }

}  // namespace weir::host
