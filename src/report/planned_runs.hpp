/// What a report needs to know of runs that a plan took. src/sweep/kind/ answers, since only it
/// knows how that is stored.
#pragma once

#include <string>

#include "report/model/measurement.hpp"

namespace weir::report {

/// The name of such a run is that of one measurement, whatever its repeats' parameters.
bool is_planned(const Run& run);
/// These are empty for any other run.
const Fields& planned_values(const Run& run);
std::string_view planned_section(const Run& run);
/// Whether a plan's value of that key says how a server was reached, and nothing of what was
/// measured.
bool is_way_to_server(std::string_view key);

/// A sentence; empty unless the result is of a plan that has not ended.
std::string unfinished_warning(const Result& result);
/// Whether that key of an environment tells how far a plan has come, and nothing of the machine.
bool tells_progress(std::string_view key);

/// How many invalid runs were tried again; empty if none was.
std::string retries_of(const Measurements& all);
/// Adds how the plan's limits came out, and how many runs were tried again.
void view_plan(Report& report, const Measurements& all);

}  // namespace weir::report
