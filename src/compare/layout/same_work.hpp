/// Whether two builds of a program or library gave a case the same work on the same data. A pure
/// function.
///
/// It walks both at once, from their entry points and exports. Two functions must have the same
/// code if either ran, and then what they refer to is paired in turn, as are the pointers in paired
/// data. So it needs no names, and nothing that the case did not reach is looked at.
#pragma once

#include "compare/kind/keys.hpp"
#include "compare/layout/data_extent.hpp"

namespace weir::compare::layout {

/// `has_threads` makes it matter which variables share a cache line.
bool does_same_work(const Both<UsedImage>& sides, bool has_threads);

}  // namespace weir::compare::layout
