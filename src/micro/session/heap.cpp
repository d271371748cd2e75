#include "micro/session/heap.hpp"

#include <malloc.h>

#include <cstddef>
#include <cstdint>
#include <utility>

// glibc's own, whichever allocator the program uses. Nor are they counted as a case's.
// NOLINTBEGIN(bugprone-reserved-identifier,readability-identifier-naming)
extern "C" void* __libc_malloc(std::size_t size);
extern "C" void __libc_free(void* block);
// NOLINTEND(bugprone-reserved-identifier,readability-identifier-naming)

namespace weir::micro {
namespace {

/// Just under DEFAULT_MMAP_THRESHOLD_MAX, the largest block that moves the thresholds.
constexpr std::size_t largest_moving_block = (std::size_t{32} << 20) - (8 << 10);
/// So little, in gaps or above the heap, is there in a fresh process too.
constexpr std::size_t usual_gaps = 64 << 10;
constexpr std::size_t usual_top = 1 << 20;
/// Data in a gap this large lies as well as in fresh memory.
constexpr std::size_t harmless_gap = 16 << 10;
/// The smallest block, with its header.
constexpr std::size_t plug_size = 32;

struct Plug {
  Plug* earlier;
};

/// They stay for good, and within reach, so that a leak checker does not report them.
Plug* plugs = nullptr;

// The allocator takes the smallest gaps first, so a long run of neighbours shows that none is left.
void fill_gaps(std::size_t most_bytes) {
  std::size_t run = 0;
  for (std::size_t filled = 0; run < harmless_gap && filled < most_bytes; filled += plug_size) {
    auto* const plug = static_cast<Plug*>(__libc_malloc(sizeof(Plug)));
    if (plug == nullptr) break;
    const auto step =
        reinterpret_cast<std::uintptr_t>(plug) - reinterpret_cast<std::uintptr_t>(plugs);
    run = step == plug_size ? run + plug_size : 0;
    plug->earlier = std::exchange(plugs, plug);
  }
  if (run < harmless_gap) return;
  for (; run > 0; run -= plug_size) __libc_free(std::exchange(plugs, plugs->earlier));
}

}  // namespace

void raise_heap_thresholds() { __libc_free(__libc_malloc(largest_moving_block)); }

void level_heap() {
  const struct mallinfo2 heap = mallinfo2();
  const std::size_t gaps = heap.fordblks - heap.keepcost;
  if (gaps <= usual_gaps && heap.keepcost <= usual_top) return;
  malloc_trim(0);
  fill_gaps(gaps);
  malloc_trim(0);
}

}  // namespace weir::micro
