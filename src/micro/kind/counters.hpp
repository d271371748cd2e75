/// What a function run has counted besides time, as phrases for any view.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include <weir/run.hpp>

namespace weir::report {

/// Whether a metric is one of Weir's counts for an iteration, or one that the case itself kept.
bool is_count(std::string_view key);
bool is_other_counter(std::string_view key);

/// The counts in one iteration, each with how stable it is: "1 allocation ±0%".
std::vector<std::string> counts_of(const Run& run);
/// The counters that the case itself kept: "hits 12".
std::vector<std::string> other_counters_of(const Run& run);
std::string_view label_of(const Run& run);

}  // namespace weir::report
