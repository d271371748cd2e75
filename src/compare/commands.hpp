/// Pairs from two command lines. One run of each gives a pair for each of three cases: "wall time",
/// "CPU time" and "peak memory".
#pragma once

#include "compare/source.hpp"

namespace weir::compare {

/// Throws InputError if a command is empty or is not found. `options` must outlive the source.
std::unique_ptr<PairSource> commands(const Both<std::string>& lines, const CompareOptions& options);

}  // namespace weir::compare
