#include "link/transports/dpdk/gpu_pool.hpp"

#include <rte_ethdev.h>

namespace weir::link::dpdk {
namespace {

constexpr std::size_t gpu_page = 64 << 10;

}  // namespace

std::unique_ptr<GpuPool> GpuPool::make(std::uint16_t port, const Placement& place,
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

GpuPool::~GpuPool() {
  const std::span<std::byte> pages = memory_.pages();
  rte_mempool_free(pool_);
  if (mapped_for_ != nullptr) {
    rte_dev_dma_unmap(mapped_for_, pages.data(), RTE_BAD_IOVA, pages.size());
  }
  if (registered_) rte_extmem_unregister(pages.data(), pages.size());
}

}  // namespace weir::link::dpdk
