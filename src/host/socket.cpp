#include "host/socket.hpp"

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

Socket::Socket(int family, int type)
    : descriptor_(checked(::socket(family, type | SOCK_NONBLOCK | SOCK_CLOEXEC, 0),
                          "cannot open a socket")) {}

void Socket::set(int level, int name, int value, std::string_view what) const {
  if (!try_set(level, name, value)) {
    throw MeasureError(describe_errno("cannot set " + std::string{what}));
  }
}

bool Socket::try_set(int level, int name, int value) const {
  return setsockopt(get(), level, name, &value, sizeof value) == 0;
}

std::optional<int> Socket::option(int level, int name) const {
  int value = 0;
  socklen_t size = sizeof value;
  if (getsockopt(get(), level, name, &value, &size) != 0) return std::nullopt;
  return value;
}

std::optional<std::uint32_t> Socket::memory(std::size_t figure) const {
  std::array<std::uint32_t, SK_MEMINFO_VARS> figures{};
  socklen_t size = sizeof figures;
  if (getsockopt(get(), SOL_SOCKET, SO_MEMINFO, figures.data(), &size) != 0) return std::nullopt;
  return figures.at(figure);
}

int Socket::try_bind(const Address& address) const {
  return ::bind(get(), address.raw(), address.raw_size()) == 0 ? 0 : errno;
}

int Socket::try_listen() const { return ::listen(get(), SOMAXCONN) == 0 ? 0 : errno; }

int Socket::try_connect(const sockaddr* address, socklen_t size, Seconds timeout) const {
  if (::connect(get(), address, size) == 0) return 0;
  if (errno != EINPROGRESS) return errno;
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
