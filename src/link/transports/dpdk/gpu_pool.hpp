/// Receive buffers in a GPU's memory, for a NIC that can put each frame's head elsewhere.
#pragma once

#include "link/memory/buffer.hpp"

struct rte_device;   // NOLINT(readability-identifier-naming)
struct rte_mempool;  // NOLINT(readability-identifier-naming)

namespace weir::link::dpdk {

class GpuPool {
 public:
  /// Null if the port's driver cannot split frames, or cannot reach the GPU.
  static std::unique_ptr<GpuPool> make(std::uint16_t port, const Placement& place,
                                       const std::string& name, unsigned count, unsigned cache,
                                       std::uint16_t room);
  ~GpuPool();

  [[nodiscard]] rte_mempool* get() const { return pool_; }

 private:
  Buffer memory_;
  bool registered_ = false;
  rte_device* mapped_for_ = nullptr;
  rte_mempool* pool_ = nullptr;
};

}  // namespace weir::link::dpdk
