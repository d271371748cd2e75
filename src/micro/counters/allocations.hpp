/// Counts a thread's calls of the malloc family and of operator new, whichever library has them.
/// While no thread watches, the allocator is reached as if Weir were not there.
#pragma once

#include <cstdint>
#include <string>

namespace weir::micro::allocations {

/// What counting adds to an allocation, at most.
inline constexpr double cost_ns = 4;

struct HeapTotals {
  std::uint64_t calls = 0;
  /// As asked for.
  std::uint64_t bytes = 0;
};

/// Why they cannot be counted in this program; empty if they can.
const std::string& obstacle();

/// For the calling thread. Switching it on again takes in libraries that were loaded meanwhile.
/// Needs obstacle() to be empty.
void watch(bool on);
/// After the last case: takes back the leave to rewrite the program's links.
void seal();

/// Of the calling thread. Only differences have a meaning, and only while it watches.
HeapTotals totals();

/// Whether a thread that does not watch has allocated since the last call.
bool take_other_threads();

}  // namespace weir::micro::allocations
