/// A buffer that the device may use.
#pragma once

#include "link/memory/buffer.hpp"
#include "link/transports/rdma/verbs.hpp"

namespace weir::link::rdma {

class Region {
 public:
  Region() = default;
  /// Registers the buffer's own bytes and no others. `access` is of ibv_access_flags.
  Region(ibv_pd* domain, Buffer buffer, unsigned access);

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
