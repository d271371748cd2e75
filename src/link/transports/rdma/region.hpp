/// A buffer that the device may use.
#pragma once

#include <fmt/format.h>

#include "link/memory/buffer.hpp"
#include "link/transports/rdma/verbs.hpp"

namespace weir::link::rdma {

class Region {
 public:
  Region() = default;
  /// Registers the buffer's own bytes and no others. `access` is of ibv_access_flags.
  Region(ibv_pd* domain, Buffer buffer, unsigned access) : buffer_(std::move(buffer)) {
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

  [[nodiscard]] const Buffer& buffer() const { return buffer_; }
  [[nodiscard]] std::uint64_t address() const {
    return reinterpret_cast<std::uintptr_t>(buffer_.data());
  }
  [[nodiscard]] std::uint32_t local_key() const { return registration_->lkey; }
  [[nodiscard]] std::uint32_t remote_key() const { return registration_->rkey; }
  /// For a GPU's memory: "dma-buf" or "peer memory".
  [[nodiscard]] std::string_view gpu_path() const { return gpu_path_; }

 private:
  Buffer buffer_;
  Owned<ibv_mr> registration_;
  std::string_view gpu_path_;
};

}  // namespace weir::link::rdma
