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
  Socket(int family, int type, int protocol = 0);
  explicit Socket(Descriptor descriptor) : descriptor_(std::move(descriptor)) {}
  /// Another descriptor of the same socket.
  [[nodiscard]] Socket duplicate() const;

  [[nodiscard]] int get() const { return descriptor_.get(); }

  /// Throws MeasureError, which names the option as `what`.
  void set(int level, int name, int value, std::string_view what) const;
  /// False if the kernel refuses.
  bool try_set(int level, int name, int value) const;
  [[nodiscard]] std::optional<int> option(int level, int name) const;
  /// The same for an option that is a structure. What an older kernel leaves out of it is zero.
  template <class T>
  bool try_set_to(int level, int name, const T& value) const {
    return setsockopt(get(), level, name, &value, sizeof value) == 0;
  }
  template <class T>
  [[nodiscard]] std::optional<T> option_as(int level, int name) const {
    T value{};
    socklen_t size = sizeof value;
    if (getsockopt(get(), level, name, &value, &size) != 0) return std::nullopt;
    return value;
  }
  /// The sum of some of SO_MEMINFO's figures, such as SK_MEMINFO_DROPS.
  [[nodiscard]] std::optional<std::uint64_t> memory(
      std::initializer_list<std::size_t> figures) const;

  /// These return 0, or the errno value.
  [[nodiscard]] int try_bind(const Address& address) const;
  [[nodiscard]] int try_listen() const;
  [[nodiscard]] int try_connect(const sockaddr* address, socklen_t size, Seconds timeout) const;
  /// Its two halves, so that many can be under way at once.
  [[nodiscard]] int begin_connect(const sockaddr* address, socklen_t size) const;
  [[nodiscard]] int finish_connect(Seconds timeout) const;

  /// send() and recv() for measured loops.
  [[nodiscard]] ssize_t send(const void* data, std::size_t size) const {
    return transfer(SYS_sendto, data, size, MSG_NOSIGNAL);
  }
  [[nodiscard]] ssize_t receive(void* data, std::size_t size, long flags) const {
    return transfer(SYS_recvfrom, data, size, flags);
  }

  /// Nothing if no connection is waiting, or it cannot be taken.
  [[nodiscard]] std::optional<Socket> accept() const;
  bool wait(short events, Seconds timeout) const;

 private:
  /// The C library's calls are cancellation points, which with threads costs two locked
  /// instructions. And each return after a system call is mispredicted, so on x86-64 there is no
  /// call at all.
  [[nodiscard]] ssize_t transfer(long call, const void* data, std::size_t size, long flags) const {
#if defined(__x86_64__)
    asm volatile("mov %[flags], %%r10; xor %%r8d, %%r8d; xor %%r9d, %%r9d; syscall"
                 : "+a"(call)
                 : "D"(long{get()}), "S"(data), "d"(size), [flags] "r"(flags)
                 : "rcx", "r8", "r9", "r10", "r11", "cc", "memory");
    if (call >= 0) return call;
    errno = static_cast<int>(-call);
    return -1;
#else
    return syscall(call, long{get()}, data, size, flags, nullptr, nullptr);
#endif
  }

  Descriptor descriptor_;
};

/// True if a call failed only because it would have had to wait.
inline bool would_block() { return errno == EAGAIN || errno == EINTR; }

}  // namespace weir::host
