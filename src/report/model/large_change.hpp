/// Tells a change from noise where the runs are too few to show their own.
#pragma once

#include "report/model/measurement.hpp"

namespace weir::report {

/// Whether every figure of `high` is further above every one of `low` than another run of the same
/// code would be. Both must have the metric.
bool is_far_above(const Measurement& high, const Measurement& low, std::string_view metric);

}  // namespace weir::report
