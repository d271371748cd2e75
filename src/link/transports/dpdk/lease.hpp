/// Which port a run gets, and what becomes of it afterwards.
#pragma once

#include "link/transports/dpdk/device.hpp"

namespace weir::link::dpdk {

/// One run's sole use of a device. A NIC stays up for the next run, since its link can take seconds
/// to come back. A memif stays open, since closing one does not free its socket. Other virtual
/// devices are closed.
class Lease {
 public:
  /// Starts DPDK if need be. Throws InputError or MeasureError.
  explicit Lease(const EndSetup& setup) : Lease(setup.device, &setup) {}
  /// With no `run`, to see that the device opens.
  explicit Lease(const DeviceOptions& options, const EndSetup* run = nullptr);
  ~Lease();

  Device* operator->() const { return device_.get(); }
  /// The device's name in results. Weir has a memif for each size of buffer, and all are "memif".
  [[nodiscard]] const std::string& label() const { return label_; }

 private:
  std::unique_ptr<Device> device_;
  std::string label_;
};

}  // namespace weir::link::dpdk
