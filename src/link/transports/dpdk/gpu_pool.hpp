/// Receive buffers in a GPU's memory, for a NIC that can put each frame's head elsewhere.
#pragma once

#include <rte_ethdev.h>

#include "link/memory/buffer.hpp"

namespace weir::link::dpdk {

class GpuPool {
 public:
  /// Null if the port's driver cannot split frames, or cannot reach the GPU.
  static std::unique_ptr<GpuPool> make(std::uint16_t port, const Placement& place,
                                       const std::string& name, unsigned count, unsigned cache,
                                       std::uint16_t room) {
    rte_eth_dev_info info{};
    if (rte_eth_dev_info_get(port, &info) != 0 ||
        (info.rx_offload_capa & RTE_ETH_RX_OFFLOAD_BUFFER_SPLIT) == 0 ||
        (info.rx_offload_capa & RTE_ETH_RX_OFFLOAD_SCATTER) == 0 ||
        info.rx_seg_capa.multi_pools == 0 || info.rx_seg_capa.max_nseg < 2) {
      return nullptr;
    }
    auto made = std::make_unique<GpuPool>();
    made->memory_ = Buffer{std::size_t{count} * room, place};
    const std::span<std::byte> pages = made->memory_.pages();
    made->registered_ = rte_extmem_register(pages.data(), pages.size(), nullptr, 0, gpu_page) == 0;
    // A driver that can reach a GPU registers the memory by its virtual address.
    if (!made->registered_ ||
        rte_dev_dma_map(info.device, pages.data(), RTE_BAD_IOVA, pages.size()) != 0) {
      return nullptr;
    }
    made->mapped_for_ = info.device;
    const rte_pktmbuf_extmem outside{pages.data(), RTE_BAD_IOVA, pages.size(), room};
    made->pool_ = rte_pktmbuf_pool_create_extbuf(name.c_str(), count, cache, 0, room,
                                                 rte_eth_dev_socket_id(port), &outside, 1);
    return made->pool_ != nullptr ? std::move(made) : nullptr;
  }
  ~GpuPool() {
    const std::span<std::byte> pages = memory_.pages();
    rte_mempool_free(pool_);
    if (mapped_for_ != nullptr) {
      rte_dev_dma_unmap(mapped_for_, pages.data(), RTE_BAD_IOVA, pages.size());
    }
    if (registered_) rte_extmem_unregister(pages.data(), pages.size());
  }

  [[nodiscard]] rte_mempool* get() const { return pool_; }

 private:
  Buffer memory_;
  bool registered_ = false;
  rte_device* mapped_for_ = nullptr;
  rte_mempool* pool_ = nullptr;
};

}  // namespace weir::link::dpdk
