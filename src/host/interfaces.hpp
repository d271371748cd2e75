/// Routes, interfaces and queues, asked of the kernel over netlink. Unlike /sys, netlink always
/// answers for the calling thread's network namespace. Each function gives nothing if it is
/// refused.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "host/address.hpp"

namespace weir::host {

struct Route {
  std::uint32_t interface = 0;
  /// The destination is one of this host's own addresses.
  bool is_local = false;
  std::optional<Address> gateway;
};

struct Interface {
  std::string name;
  /// "loopback", "veth", "bridge", "vlan" and so on; empty for a device with a hardware driver.
  std::string kind;
  std::uint64_t transmit_drops = 0;
  std::uint64_t receive_drops = 0;
  std::uint32_t index = 0;
  /// It is switched on, and has a carrier.
  bool is_up = false;
  std::uint32_t mtu = 0;
  std::uint32_t transmit_queue_length = 0;
  std::string qdisc;
  /// "02:fc:00:00:00:01"; empty if it has none.
  std::string hardware_address;
  /// "192.0.2.1/24". Only all_interfaces() gives them.
  std::vector<std::string> addresses;
  bool is_switched_on = false;
  /// It is part of a bridge, a bond or the like.
  bool has_master = false;
  bool has_xdp_program = false;
  bool is_promiscuous = false;
  std::uint64_t sent_packets = 0;
  std::uint64_t sent_bytes = 0;
  std::uint64_t received_packets = 0;
  std::uint64_t received_bytes = 0;
  /// The part of `receive_drops` that arrived damaged. The rest found no room.
  std::uint64_t receive_errors = 0;
  /// As many as it was made with. A NIC may use fewer.
  std::uint32_t receive_queues = 1;
};

/// An address of this host, and the network around it.
struct Subnet {
  std::uint32_t interface = 0;
  Address address;
  unsigned prefix = 0;
  bool is_link_local = false;

  [[nodiscard]] bool contains(const Address& other) const;
};

/// Sends no packet. With an `interface`, only a route through that one.
std::optional<Route> route_to(const Address& destination, const Address* source = nullptr,
                              std::uint32_t interface = 0);
/// What the kernel knows already; it asks nobody.
std::optional<Mac> neighbour(std::uint32_t interface, const Address& address);
std::optional<std::vector<Subnet>> own_subnets();
std::optional<Interface> interface_at(std::uint32_t index);
/// Without their counts of drops, which some drivers take long to gather.
std::optional<std::vector<Interface>> all_interfaces();
/// Drops of the interface's root qdisc, which include those of its children.
std::optional<std::uint64_t> qdisc_drops(std::uint32_t index);

/// Has the driver fetch its NIC's counters, drops among them. By itself ixgbe does that every two
/// seconds, and mlx5 only after it has been asked for them.
void refresh_counters(const std::string& interface);

}  // namespace weir::host
