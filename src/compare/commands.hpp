/// Pairs from two command lines. One run of each gives a pair for each of three cases: "wall time",
/// "CPU time" and "peak memory".
#pragma once

#include <memory>

#include <weir/compare_options.hpp>

#include "compare/source.hpp"

namespace weir::compare {

/// Throws InputError if a command is empty or is not found. `options` must outlive the source.
std::unique_ptr<Source> commands(const std::string& old_line, const std::string& new_line,
                                 const CompareOptions& options);

}  // namespace weir::compare
