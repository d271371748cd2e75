/// Keeps a run's threads on the NUMA node of its network device.
#pragma once

#include "host/cpus.hpp"
#include "link/transports/transport.hpp"

namespace weir::link {

/// While it lasts, the calling thread and those that it starts stay on the device's node. It does
/// nothing unless the seats ask for it, and the node has a free core for each of them.
class NearDevice {
 public:
  NearDevice(const Plan& plan, Side side, const Endpoint& endpoint, const Ends& ends);
  NearDevice(const NearDevice&) = delete;
  NearDevice& operator=(const NearDevice&) = delete;
  ~NearDevice();

 private:
  std::size_t threads_ = 0;
  std::optional<host::Pinned> pinned_;
};

}  // namespace weir::link
