/// How a profile is shown. Each function takes runs with any key missing, or of another type.
#pragma once

#include "profile/kind/keys.hpp"
#include "report/kinds.hpp"

namespace weir::profile {

void view_profiles(report::Report& report, const report::Measurements& all);
std::string print_profile(const report::ConsoleBlock& block);
/// Its verdict as columns.
report::CsvForm profile_csv();

/// Its flame graphs, who waits for whom, and its time line.
void add_pictures(report::Section& section, const Run& run);

/// Its length, CPU time and threads, as far as they are known.
std::string totals_of(const Run& run);

// The console, the page and the Markdown all show these.

report::Table gain_table(const Run& run);
/// The verdict's stack, with source lines.
report::Table stack_table(const Run& run);
report::Table thread_table(const Run& run);
report::Table wait_table(const Run& run);
/// It has no rows if there is only one phase.
report::Table phase_table(const Run& run);

}  // namespace weir::profile
