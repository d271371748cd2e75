#include "socket.hpp"

#include <netinet/in.h>
#include <unistd.h>

namespace bare {
namespace {

Socket bind_to_loopback(int type) {
  Socket bound(socket(AF_INET, type, 0));
  const sockaddr_in address{.sin_family = AF_INET, .sin_addr = {htonl(INADDR_LOOPBACK)}};
  checked(bind(bound.descriptor(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
          "bind");
  return bound;
}

void connect_to(const Socket& from, const Socket& to) {
  sockaddr_in storage{};
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t length = sizeof storage;
  checked(getsockname(to.descriptor(), address, &length), "getsockname");
  checked(connect(from.descriptor(), address, length), "connect");
}

}  // namespace

Socket::~Socket() {
  if (descriptor_ >= 0) close(descriptor_);
}

Link open_tcp_link() {
  const Socket listener = bind_to_loopback(SOCK_STREAM);
  checked(listen(listener.descriptor(), 1), "listen");
  Socket client = bind_to_loopback(SOCK_STREAM);
  connect_to(client, listener);
  return {std::move(client), Socket(accept(listener.descriptor(), nullptr, nullptr))};
}

Link open_udp_link() {
  Link link{bind_to_loopback(SOCK_DGRAM), bind_to_loopback(SOCK_DGRAM)};
  connect_to(link.client, link.server);
  connect_to(link.server, link.client);
  return link;
}

}  // namespace bare
