/// From a cell's settings to the arguments that run it.
#pragma once

#include <string>
#include <vector>

#include "sweep/plan.hpp"

namespace weir::sweep {

/// The names between braces. Two braces stand for one. Throws InputError.
std::vector<std::string> placeholders_in(const Node& argument);

/// For a measuring command, the first argument is "weir". Throws InputError.
std::vector<std::string> command_line(const Section& section, const Settings& settings,
                                      std::uint64_t repeat);

/// Refuses what could not run, and tells about how long the cell will take.
Seconds check_cell(const Section& section, const Cell& cell);

/// Whether the setting is a rate in percent.
bool is_share(const Section& section, const Node& setting);
/// Turns each rate in percent into that share of `whole`, a value of the reference's metric.
Settings resolve_shares(const Section& section, Settings settings, double whole);

}  // namespace weir::sweep
