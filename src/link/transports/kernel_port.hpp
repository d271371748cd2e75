/// The counters of an interface that the kernel runs.
#pragma once

#include <algorithm>

#include "host/interfaces.hpp"
#include "link/transports/transport.hpp"

namespace weir::link {

/// Whether an interface of that kind is hardware, or stands directly on it.
inline bool is_on_hardware(std::string_view kind) {
  constexpr std::array<std::string_view, 5> kinds{"", "bond", "team", "vlan", "ipoib"};
  return std::ranges::count(kinds, kind) > 0;
}

inline PortTraffic traffic_of(const host::Interface& interface) {
  return {interface.name,       is_on_hardware(interface.kind), interface.sent_packets,
          interface.sent_bytes, interface.received_packets,     interface.received_bytes};
}

}  // namespace weir::link
