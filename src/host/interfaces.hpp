/// Routes, interfaces and queues, asked of the kernel over netlink. Unlike /sys, netlink always
/// answers for the calling thread's network namespace. Each function gives nothing if it is
/// refused.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "host/address.hpp"

namespace weir::host {

struct Route {
  std::uint32_t interface = 0;
  /// The destination is one of this host's own addresses.
  bool is_local = false;
};

struct Interface {
  std::string name;
  /// "loopback", "veth", "bridge", "vlan" and so on; empty for a device with a hardware driver.
  std::string kind;
  std::uint64_t transmit_drops = 0;
  std::uint64_t receive_drops = 0;
};

/// Sends no packet.
std::optional<Route> route_to(const Address& destination, const Address* source = nullptr);
std::optional<Interface> interface_at(std::uint32_t index);
/// Drops of the interface's root qdisc, which include those of its children.
std::optional<std::uint64_t> qdisc_drops(std::uint32_t index);

}  // namespace weir::host
