#include "link/transports/rdma/region.hpp"

#include <fmt/core.h>

namespace weir::link::rdma {

Region::Region(ibv_pd* domain, Buffer buffer, unsigned access) : buffer_(std::move(buffer)) {
  const auto register_pages = [&] {
    return ibv_reg_mr_iova2(domain, buffer_.data(), buffer_.size(), address(), access);
  };
  const std::string what = fmt::format("register {} for RDMA", format_size(buffer_.size()));
  if (buffer_.gpu() == nullptr) {
    registration_ = own(register_pages(), what);
    return;
  }
  if (const auto shared = buffer_.gpu()->dma_buf(buffer_.pages())) {
    // The registration holds the dma-buf by itself.
    registration_.reset(ibv_reg_dmabuf_mr(domain, 0, buffer_.size(), address(), shared->get(),
                                          static_cast<int>(access)));
    gpu_path_ = "dma-buf";
    if (registration_) return;
  }
  registration_ =
      own(register_pages(), what +
                                " on the GPU, which needs dma-buf (Linux 5.12 and NVIDIA's open "
                                "kernel modules) or the nvidia-peermem module");
  gpu_path_ = "peer memory";
}

}  // namespace weir::link::rdma
