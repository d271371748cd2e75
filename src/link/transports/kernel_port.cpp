#include "link/transports/kernel_port.hpp"

#include <algorithm>

namespace weir::link {

bool is_on_hardware(std::string_view kind) {
  constexpr std::array<std::string_view, 5> kinds{"", "bond", "team", "vlan", "ipoib"};
  return std::ranges::count(kinds, kind) > 0;
}

PortTraffic traffic_of(const host::Interface& interface) {
  return {interface.name,       is_on_hardware(interface.kind), interface.sent_packets,
          interface.sent_bytes, interface.received_packets,     interface.received_bytes};
}

std::optional<PortTraffic> traffic_at(const Ends& ends) {
  if (ends.local.is_loopback()) return std::nullopt;
  const auto route = host::route_to(ends.peer, &ends.local);
  std::optional<host::Subnet> own;
  for (const host::Subnet& subnet : host::own_subnets().value_or(std::vector<host::Subnet>{})) {
    // Several interfaces may have one address.
    const bool is_better = !own || (route && subnet.interface == route->interface);
    if (is_better && subnet.address.same_host_as(ends.local)) own = subnet;
  }
  if (!route || !own) return std::nullopt;
  const auto interface = host::interface_at(own->interface);
  if (!interface || interface->kind == "loopback" || interface->kind == "dummy" ||
      interface->kind == "vrf") {
    return std::nullopt;
  }
  PortTraffic port = traffic_of(*interface);
  port.peer_is_local = route->is_local;
  port.faces_peer = route->is_local || own->contains(ends.peer);
  if (route->interface != own->interface) {
    port.detour = host::interface_at(route->interface).value_or(host::Interface{}).name;
  }
  return port;
}

}  // namespace weir::link
