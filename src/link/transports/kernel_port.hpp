/// The counters of an interface that the kernel runs.
#pragma once

#include "host/interfaces.hpp"
#include "link/transports/transport.hpp"

namespace weir::link {

PortTraffic traffic_of(const host::Interface& interface);

/// The interface that has this end's address. Nothing if that is no port, as loopback is not.
std::optional<PortTraffic> traffic_at(const Ends& ends);

/// Whether an interface of that kind is hardware, or stands directly on it.
bool is_on_hardware(std::string_view kind);

}  // namespace weir::link
