/// A view turns the measurements of one kind into headlines and sections. To add one, write its
/// file, declare it here, and name it in build.cpp. A view must take runs with any keys missing.
#pragma once

#include "report/model/measurement.hpp"

namespace weir::report {

/// For kinds with no view of their own, such as other people's programs.
void view_any(Report& report, const Measurements& all);

/// Adds the ratios to the headlines too, so it comes after the kinds' views.
void view_side_by_side(Report& report, const Measurements& all);

}  // namespace weir::report
