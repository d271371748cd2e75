/// From a cell's settings to the arguments that run it.
#pragma once

#include <string>
#include <vector>

#include "sweep/plan.hpp"

namespace weir::sweep {

/// The names between braces. Two braces stand for one. Throws InputError.
std::vector<std::string> placeholders_in(const PlanValue& argument);

/// For a measuring command, the first argument is "weir". Throws InputError.
std::vector<std::string> command_line(const PlanSection& section, const PlanValues& settings,
                                      std::uint64_t repeat);

/// Refuses what could not run, and tells about how long the cell will take.
Seconds check_cell(const PlanSection& section, const PlanCell& cell);

/// Whether the setting is a rate in percent.
bool is_share(const PlanSection& section, const PlanValue& setting);
/// Turns each rate in percent into that share of `whole`, a value of the reference's metric.
PlanValues resolve_shares(const PlanSection& section, PlanValues settings, double whole);

}  // namespace weir::sweep
