#include "link/transports/multicast.hpp"

#include <cstring>

#include "core/require.hpp"
#include "host/interfaces.hpp"

namespace weir::link {

MulticastGroup::MulticastGroup(const SocketChoices& chosen, const Ends& ends)
    : address_(host::Address::parse(chosen.multicast).value_or(host::Address{})),
      interface_(static_cast<int>(
          host::route_to(ends.peer, &ends.local).value_or(host::Route{}).interface)),
      ttl_(static_cast<int>(chosen.ttl)) {
  require(address_.family() == ends.local.family(),
          "the --multicast group and the HOST must be of one IP version");
  if (address_.family() != AF_INET6) return;
  // A group of one link needs to be told which.
  sockaddr_in6 scoped{};
  std::memcpy(&scoped, address_.raw(), sizeof scoped);
  scoped.sin6_scope_id = static_cast<std::uint32_t>(interface_);
  address_ = {reinterpret_cast<const sockaddr*>(&scoped), sizeof scoped};
}

void MulticastGroup::prepare_sender(const host::Socket& socket) const {
  if (address_.family() == AF_INET6) {
    socket.set(IPPROTO_IPV6, IPV6_MULTICAST_IF, interface_, "the interface for multicast");
    return socket.set(IPPROTO_IPV6, IPV6_MULTICAST_HOPS, ttl_, "--ttl");
  }
  if (!socket.try_set_to(IPPROTO_IP, IP_MULTICAST_IF, ip_mreqn{.imr_ifindex = interface_})) {
    throw MeasureError(describe_errno("cannot set the interface for multicast"));
  }
  socket.set(IPPROTO_IP, IP_MULTICAST_TTL, ttl_, "--ttl");
}

void MulticastGroup::join(const host::Socket& socket) const {
  group_req request{.gr_interface = static_cast<std::uint32_t>(interface_)};
  std::memcpy(&request.gr_group, address_.raw(), address_.raw_size());
  const int level = address_.family() == AF_INET ? IPPROTO_IP : IPPROTO_IPV6;
  if (!socket.try_set_to(level, MCAST_JOIN_GROUP, request)) {
    throw MeasureError(describe_errno("cannot join the group " + address_.text()));
  }
}

}  // namespace weir::link
