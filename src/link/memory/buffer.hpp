/// Memory for payload, wherever --memory puts it.
#pragma once

#include <cstddef>
#include <memory>
#include <span>

#include "link/memory/gpu.hpp"
#include "link/memory/memory.hpp"

namespace weir::link {

inline constexpr std::size_t gpu_page = 64 << 10;

/// Every page is there from the start, so no fault falls into a run. Throws MeasureError.
class Buffer {
 public:
  Buffer() = default;
  /// Zeroed in host memory. On a GPU the processor must not touch data(), but use read() and
  /// write().
  Buffer(std::size_t size, const Placement& place);
  /// One that the processor can touch: for a GPU, pinned host memory that payload passes through.
  static Buffer on_host(std::size_t size, const Placement& place);

  [[nodiscard]] std::byte* data() const { return pages_.data(); }
  [[nodiscard]] std::size_t size() const { return size_; }
  /// The whole pages that it lies at the start of.
  [[nodiscard]] std::span<std::byte> pages() const { return pages_; }
  /// Null for host memory.
  [[nodiscard]] const Gpu* gpu() const { return gpu_; }

  void write(std::size_t offset, std::span<const std::byte> from) const;
  void read(std::size_t offset, std::span<std::byte> into) const;

 private:
  std::shared_ptr<void> owner_;
  std::span<std::byte> pages_;
  std::size_t size_ = 0;
  const Gpu* gpu_ = nullptr;
};

}  // namespace weir::link
