/// Function runs in a report.
#pragma once

#include <functional>

#include "report/model/measurement.hpp"

namespace weir::report {

void view_micro(Report& report, const Measurements& all);

// Phrases for the console too.

/// The counts in one iteration, each with how stable it is: "1 allocation ±0%".
std::vector<std::string> counts_of(const Run& run);
/// The counters that the case itself kept: "hits 12". `value_of` gives a figure, if there is one.
std::vector<std::string> own_counters_of(
    const Run& run, const std::function<std::optional<double>(const std::string&)>& value_of);
std::string_view label_of(const Run& run);

}  // namespace weir::report
