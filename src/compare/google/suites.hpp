/// Pairs from two programs that take Google Benchmark's flags: unmodified ones from 1.7 on, or one
/// of those and one built on Weir.
#pragma once

#include <memory>

#include <weir/compare_options.hpp>

#include "compare/source.hpp"

namespace weir::compare {

/// Each command is a program and its arguments. `options` must outlive the source.
std::unique_ptr<Source> google_suites(std::vector<std::string> old_command,
                                      std::vector<std::string> new_command,
                                      const CompareOptions& options);

}  // namespace weir::compare
