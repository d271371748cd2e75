/// Pairs from two programs that take Google Benchmark's flags: unmodified ones from 1.7 on, or one
/// of those and one built on Weir.
#pragma once

#include "compare/source.hpp"

namespace weir::compare {

/// `options` must outlive the source.
std::unique_ptr<PairSource> google_suites(const Both<Argv>& commands,
                                          const CompareOptions& options);

}  // namespace weir::compare
