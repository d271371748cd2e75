/// What can go wrong on a reliable connection, as counts.
#pragma once

#include <atomic>

#include "link/transports/rdma/port.hpp"
#include "link/transports/transport.hpp"

namespace weir::link::rdma {

/// For TransportTraits::drop_counters.
std::span<const DropCounter> drop_counters();

/// The work requests of one lane that failed, by their status.
class Failures {
 public:
  Failures();

  /// `messages` is how many of those sent it stands for: none for a receive.
  void record(ibv_wc_status status, std::uint64_t messages);
  /// Any thread may ask. Null until something has failed.
  [[nodiscard]] const char* fault() const { return fault_.load(std::memory_order_acquire); }
  [[nodiscard]] const NamedCounts& counts() const { return counts_; }

 private:
  NamedCounts counts_;
  std::string reason_;
  std::atomic<const char*> fault_ = nullptr;
};

/// The retry and sequence counters that the port's driver has.
NamedCounts read_port_drops(const RdmaPort& port);
/// Nothing unless it has InfiniBand's counters of data, as hardware does for RoCE too.
std::optional<PortTraffic> read_port_traffic(const RdmaPort& port);
/// The kernel answers from a cache of about 10 ms. This outwaits it, and the firmware.
void await_fresh_counters(const RdmaPort& port);

}  // namespace weir::link::rdma
