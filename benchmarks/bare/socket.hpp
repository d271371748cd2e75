#pragma once

#include <sys/socket.h>

#include <utility>

#include "checked.hpp"

namespace bare {

/// Owns a socket's descriptor.
class Socket {
 public:
  explicit Socket(int descriptor) : descriptor_(checked(descriptor, "opening a socket")) {}
  Socket(Socket&& other) noexcept : descriptor_(std::exchange(other.descriptor_, -1)) {}
  ~Socket();

  [[nodiscard]] int descriptor() const { return descriptor_; }

  template <typename Value>
  void set(int level, int option, const Value& value) const {
    checked(setsockopt(descriptor_, level, option, &value, sizeof value), "setsockopt");
  }

 private:
  int descriptor_;
};

/// Two sockets connected to each other over 127.0.0.1.
struct Link {
  Socket client;
  Socket server;
};

Link open_tcp_link();
Link open_udp_link();

}  // namespace bare
