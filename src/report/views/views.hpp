/// The views that belong to no kind.
#pragma once

#include "report/model/measurement.hpp"

namespace weir::report {

/// For kinds with no view of their own, such as other people's programs.
void view_any(Report& report, const Measurements& all);

/// Adds the ratios to the headlines too, so it comes after the kinds' views.
void view_side_by_side(Report& report, const Measurements& all);

}  // namespace weir::report
