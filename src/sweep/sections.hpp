/// Turns the tables of a plan and of its site file into sections.
#pragma once

#include "sweep/plan.hpp"

namespace weir::sweep {

/// A key in a section overrides one at the top of either file; otherwise the site file wins.
/// Throws InputError.
std::vector<PlanSection> read_sections(const PlanFiles& sources);

}  // namespace weir::sweep
