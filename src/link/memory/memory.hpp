/// The names of the kinds of memory.
#pragma once

#include <array>
#include <string_view>

#include <weir/link.hpp>

namespace weir::link {

inline constexpr std::array<std::string_view, 3> memory_names{"host", "huge", "cuda"};

inline std::string_view name_of(Memory memory) {
  return memory_names.at(static_cast<std::size_t>(memory));
}

}  // namespace weir::link
