/// Opening and connecting one end of a run, which client and server do alike.
#pragma once

#include "link/control/connection.hpp"

namespace weir::link {

std::unique_ptr<Endpoint> open_endpoint(const Plan& plan, Side side, std::span<const LaneKey> keys,
                                        const Ends& ends, const DeviceOptions& device,
                                        bool own_peer, std::optional<PortRange> data_ports = {});

/// Throws MeasureError unless what the other end sent is a bounded address for each lane.
void check_addresses(std::span<const std::string> addresses, std::size_t lanes);

/// How long the other end may take over open_endpoint().
Seconds opening_time(const Plan& plan);

}  // namespace weir::link
