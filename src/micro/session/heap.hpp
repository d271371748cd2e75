/// Keeps what earlier cases did to glibc's allocator out of a case's time. Other allocators are
/// left alone.
#pragma once

namespace weir::micro {

/// glibc raises the sizes from which it maps and returns memory whenever a large block is freed,
/// and never lowers them. This raises them as far as they go, unless the user has fixed them.
void raise_heap_thresholds();

/// Returns free memory to the kernel, and fills the small gaps that would scatter a case's data.
void level_heap();

}  // namespace weir::micro
