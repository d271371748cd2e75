#include "link/session/path_end.hpp"

#include "host/cpu_quota.hpp"
#include "host/cpus.hpp"
#include "host/environment/ethtool.hpp"
#include "host/interfaces.hpp"
#include "host/protocol_counters.hpp"

namespace weir::link {

control::PathEnd survey_path_end(const control::Connection& connection) {
  const Ends& ends = connection.ends();
  control::PathEnd path_end{.machine_id = host::machine_id(), .cpus = host::usable_cpus()};
  path_end.cpu_quota = host::CpuQuota{}.cores();
  if (const auto route = host::route_to(ends.peer, &ends.local)) {
    if (const auto interface = host::interface_at(route->interface)) {
      path_end.interface = interface->name;
      path_end.interface_kind = interface->kind;
    }
  }
  const bool v4 = ends.peer.family() == AF_INET;
  // Failing that, the least that each version of IP must carry.
  const int mtu = v4 ? connection.socket().option(IPPROTO_IP, IP_MTU).value_or(576)
                     : connection.socket().option(IPPROTO_IPV6, IPV6_MTU).value_or(1280);
  path_end.mtu = static_cast<std::uint64_t>(mtu);
  return path_end;
}

HostDrops read_host_drops(const Ends& ends) {
  HostDrops drops{.protocol = host::protocol_drops(ends.peer.family())};
  if (const auto route = host::route_to(ends.peer, &ends.local)) {
    drops.qdisc = host::qdisc_drops(route->interface);
    host::refresh_counters(host::interface_at(route->interface).value_or(host::Interface{}).name);
    if (const auto interface = host::interface_at(route->interface)) {
      drops.interface_transmit = interface->transmit_drops;
      drops.interface_receive = interface->receive_drops;
    }
  }
  return drops;
}

}  // namespace weir::link
