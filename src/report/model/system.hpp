/// The parts of a report that tell when and where the runs were taken.
#pragma once

#include "report/environment/rows.hpp"
#include "report/model/report.hpp"

namespace weir::report {

/// "survey · Xeon 8375C · 2027-01-01", or the labels of several inputs.
std::string title_of(std::span<const NamedResult> inputs);

/// The system table, what differs between the inputs, and the settings that hurt a measurement.
Section system_section(std::span<const NamedResult> inputs);

/// Those that tell of the machines, and not of a file's format.
std::vector<Difference> differences_among(std::span<const NamedResult> inputs);

}  // namespace weir::report
