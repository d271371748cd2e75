/// A thread's `schedstat` file under /proc.
#pragma once

#include <array>
#include <charconv>
#include <cstdint>
#include <string_view>

#include <weir/clock.hpp>

namespace weir::host {

/// A kernel that does not count gives zeros.
struct Schedule {
  Seconds cpu{};
  Seconds run_queue{};
  std::uint64_t slices = 0;

  bool operator==(const Schedule&) const = default;
};

/// What is missing reads as 0. It neither allocates nor locks.
inline Schedule parse_schedstat(std::string_view text) {
  std::array<std::uint64_t, 3> numbers{};
  const char* at = text.begin();
  for (std::uint64_t& number : numbers) {
    at = std::from_chars(at, text.end(), number).ptr;
    if (at != text.end()) ++at;
  }
  return {std::chrono::nanoseconds{numbers[0]}, std::chrono::nanoseconds{numbers[1]}, numbers[2]};
}

}  // namespace weir::host
