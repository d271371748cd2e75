#include "link/session/near_device.hpp"

#include <atomic>

#include "host/interfaces.hpp"
#include "host/numa.hpp"

namespace weir::link {
namespace {

/// Over all the runs that a server has at once.
std::atomic<std::size_t> threads_near_devices = 0;

std::optional<int> node_of_route(const Ends& ends) {
  const auto route = host::route_to(ends.peer, &ends.local);
  const auto interface = route ? host::interface_at(route->interface) : std::nullopt;
  return interface ? host::numa_node_of(*interface) : std::nullopt;
}

}  // namespace

NearDevice::NearDevice(const Plan& plan, Side side, const Endpoint& endpoint, const Ends& ends) {
  const std::vector<Seat>& seats = plan.seats(side);
  if (!std::ranges::all_of(seats, &Seat::near_device)) return;
  const auto node = plan.traits().sockets ? node_of_route(ends) : endpoint.numa_node();
  if (!node) return;
  const std::vector<int> cpus = host::usable_cpus_of_node(*node);
  if ((threads_near_devices += seats.size()) > cpus.size()) {
    threads_near_devices -= seats.size();
    return;
  }
  threads_ = seats.size();
  pinned_.emplace(cpus);
}

NearDevice::~NearDevice() { threads_near_devices -= threads_; }

}  // namespace weir::link
