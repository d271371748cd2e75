/// A GPU, through the CUDA driver. The driver is loaded when first needed, so Weir builds and runs
/// without it.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <string>

#include "core/descriptor.hpp"

namespace weir::link {

/// Any thread may call these; each leaves its CUDA context as it was. They throw MeasureError.
class Gpu {
 public:
  /// The first call for a GPU can take seconds. It stays open from then on.
  static const Gpu& numbered(std::uint64_t number);

  [[nodiscard]] const std::string& name() const { return name_; }

  [[nodiscard]] std::byte* allocate(std::size_t size) const;
  void free(std::byte* memory) const noexcept;
  /// Lets the GPU reach host memory without a copy in between.
  void pin(std::span<std::byte> host) const;
  void unpin(std::byte* host) const noexcept;

  /// These return once the bytes are there.
  void copy_in(std::byte* to, std::span<const std::byte> host) const;
  void copy_out(std::span<std::byte> host, const std::byte* from) const;

  /// Of whole pages. Nothing if the driver or the GPU cannot share its memory in that way.
  [[nodiscard]] std::optional<Descriptor> dma_buf(std::span<std::byte> memory) const;

 private:
  explicit Gpu(int number);

  int device_ = 0;
  void* context_ = nullptr;
  std::string name_;
};

}  // namespace weir::link
