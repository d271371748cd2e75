#include "link/session/endpoint.hpp"

#include <algorithm>

#include "link/control/connection.hpp"
#include "link/engine/lane_threads.hpp"

namespace weir::link {

std::unique_ptr<Endpoint> open_endpoint(const Plan& plan, Side side, std::span<const LaneKey> keys,
                                        const Ends& ends, const DeviceOptions& device,
                                        bool own_peer, std::optional<PortRange> data_ports) {
  return find_transport(plan.transport)
      .open({plan, side, channel_setups(plan, side, keys, device.gpu), ends, device, own_peer,
             data_ports});
}

void check_addresses(std::span<const std::string> addresses, std::size_t lanes) {
  const auto too_long = [](const std::string& one) { return one.size() > max_address_bytes; };
  if (addresses.size() != lanes || std::ranges::any_of(addresses, too_long)) {
    throw MeasureError("the peer sent the wrong addresses for the streams");
  }
}

Seconds opening_time(const Plan& plan) {
  return find_transport(plan.transport).traits().frames ? device_timeout : control::silence_limit;
}

}  // namespace weir::link
