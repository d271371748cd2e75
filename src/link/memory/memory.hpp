/// The kinds of memory that payload can lie in.
#pragma once

#include <array>
#include <string_view>

#include <weir/link.hpp>

namespace weir::link {

inline constexpr std::array<std::string_view, 3> memory_names{"host", "huge", "cuda"};

inline std::string_view name_of(Memory memory) {
  return memory_names.at(static_cast<std::size_t>(memory));
}

/// Where an end wants its buffers.
struct Placement {
  Memory memory = Memory::host;
  std::uint64_t gpu = 0;
  /// Preferred for host memory. Without one, pages are near the thread that makes the buffer.
  std::optional<int> numa_node;

  [[nodiscard]] bool on_gpu() const { return memory == Memory::cuda; }
};

}  // namespace weir::link
