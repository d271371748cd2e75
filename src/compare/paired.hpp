/// Takes pairs from a source until each case is settled or out of time.
#pragma once

#include <weir/compare_options.hpp>
#include <weir/run.hpp>

#include "compare/source.hpp"

namespace weir::compare {

/// Throws InputError, which names the option.
void check(const CompareOptions& options);

/// The run of a case that only one side has. `presence` is "added" or "removed".
Run one_sided_run(std::string name, std::string_view presence);

/// A `comparison` run for each case that passes the filter, in the new side's order, and then the
/// removed ones. A failed or skipped case has no verdict, nor has one with `presence`.
///
/// Beside the keys of record(), `metrics` has `pairs`, `seconds`, and old_KEY and new_KEY for
/// `real_time_ns`, `cpu_time_ns` and each extra. `basis` names the time that `ratio` is of.
/// Throws InputError for bad options, or if no case passes the filter.
std::vector<Run> compare_paired(Source& source, const CompareOptions& options);

}  // namespace weir::compare
