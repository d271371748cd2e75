/// The part of a report that tells where the runs were taken.
#pragma once

#include "report/environment/rows.hpp"
#include "report/model/report.hpp"

namespace weir::report {

/// The system table, what differs between the inputs, and the settings that hurt a measurement.
Section system_section(std::span<const NamedResult> inputs);

/// Those that tell of the machines, and not of a file's format.
std::vector<Difference> differences_among(std::span<const NamedResult> inputs);

}  // namespace weir::report
