/// LinkOptions::all_sizes: one measurement after another, each with its own size.
#pragma once

#include <functional>
#include <vector>

#include "link/kind/keys.hpp"

namespace weir::link {

/// The options of each measurement: `options` themselves, unless they ask for all sizes.
std::vector<LinkOptions> at_each_size(const LinkOptions& options);

/// The runs of `measure` at each size. If a later size fails, a failed run of `kind` says why, and
/// is the last.
Result measure_each_size(const LinkKind& kind, const LinkOptions& options, const Watch& watch,
                         const std::function<Result(const LinkOptions&)>& measure);

}  // namespace weir::link
