#include "host/socket.hpp"

#include <fcntl.h>
#include <linux/sock_diag.h>

#include <algorithm>
#include <array>

namespace weir::host {

bool wait_for(std::span<pollfd> descriptors, Seconds timeout) {
  const std::int64_t ns =
      std::max<std::int64_t>(0, static_cast<std::int64_t>(timeout.count() * 1e9));
  const timespec time{ns / 1'000'000'000, ns % 1'000'000'000};
  return ppoll(descriptors.data(), descriptors.size(), &time, nullptr) > 0;
}

Socket::Socket(int family, int type, int protocol)
    : descriptor_(
          checked(::socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, protocol),
                  protocol == IPPROTO_MPTCP
                      ? "cannot use MPTCP, which needs Linux 5.16 and sysctl net.mptcp.enabled=1"
                      : "cannot open a socket")) {}

Socket Socket::duplicate() const {
  return Socket{Descriptor{checked(fcntl(get(), F_DUPFD_CLOEXEC, 0), "cannot open a socket")}};
}

void Socket::set(int level, int name, int value, std::string_view what) const {
  if (!try_set(level, name, value)) {
    throw MeasureError(describe_errno("cannot set " + std::string{what}));
  }
}

bool Socket::try_set(int level, int name, int value) const {
  return try_set_to(level, name, value);
}

std::optional<int> Socket::option(int level, int name) const { return option_as<int>(level, name); }

std::optional<std::uint64_t> Socket::memory(std::initializer_list<std::size_t> figures) const {
  const auto all = option_as<std::array<std::uint32_t, SK_MEMINFO_VARS>>(SOL_SOCKET, SO_MEMINFO);
  if (!all) return std::nullopt;
  std::uint64_t sum = 0;
  for (const std::size_t figure : figures) sum += all->at(figure);
  return sum;
}

int Socket::try_bind(const Address& address) const {
  return ::bind(get(), address.raw(), address.raw_size()) == 0 ? 0 : errno;
}

int Socket::try_listen() const { return ::listen(get(), SOMAXCONN) == 0 ? 0 : errno; }

int Socket::try_connect(const sockaddr* address, socklen_t size, Seconds timeout) const {
  const int error = begin_connect(address, size);
  return error != 0 ? error : finish_connect(timeout);
}

int Socket::begin_connect(const sockaddr* address, socklen_t size) const {
  return ::connect(get(), address, size) == 0 || errno == EINPROGRESS ? 0 : errno;
}

int Socket::finish_connect(Seconds timeout) const {
  errno = ETIMEDOUT;  // It stays so unless a signal ends the wait.
  if (!wait(POLLOUT, timeout)) return errno;
  return option(SOL_SOCKET, SO_ERROR).value_or(EIO);
}

std::optional<Socket> Socket::accept() const {
  Descriptor accepted(accept4(get(), nullptr, nullptr, SOCK_NONBLOCK | SOCK_CLOEXEC));
  if (!accepted) return std::nullopt;
  return Socket{std::move(accepted)};
}

bool Socket::wait(short events, Seconds timeout) const {
  pollfd descriptor{get(), events, 0};
  return wait_for({&descriptor, 1}, timeout);
}

}  // namespace weir::host
