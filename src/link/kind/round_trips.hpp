/// Round-trip percentiles, for the views of runs that have them.
#pragma once

#include <string_view>

#include "report/model/measurement.hpp"

namespace weir::report {

/// `name` is like "p99_9". A percentile with no sample beyond it is only the maximum, and is
/// absent.
Cell round_trip(const Measurement& measurement, std::string_view name);

/// Adds the chart of round trips by percentile.
void add_percentile_chart(Section& section, const Measurements& measurements, std::string title);

}  // namespace weir::report
