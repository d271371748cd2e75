/// Takes pairs from a source until each case is settled or out of time.
#pragma once

#include "compare/source.hpp"

namespace weir::compare {

/// Throws InputError, which names the option.
void check(const CompareOptions& options);

/// With the environment, and the names of the sides.
Result labelled(std::vector<Run> runs, const std::string& before, const std::string& after);

/// The run of a case that only one side has.
Run one_sided_run(std::string name, Presence presence);

/// A `comparison` run for each case that passes the filter, in the new side's order, and then the
/// removed ones. A failed or skipped case has no verdict, nor has one with `presence`.
/// Throws InputError for bad options, or if no case passes the filter.
std::vector<Run> compare_paired(PairSource& source, const CompareOptions& options,
                                const ReachFinder& find_reach = {});

}  // namespace weir::compare
