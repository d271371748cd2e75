/// When and where an input was measured.
#pragma once

#include <span>
#include <string>

#include <weir/report.hpp>

namespace weir::report {

/// "2027-01-01", or "2027-01-01 to 2027-01-03"; empty if no date was recorded.
std::string days_of(std::span<const NamedResult> inputs);

/// The other end of the link runs: "same machine", or its names. Empty if there are no such runs.
std::string servers_of(const Result& result);

/// "survey · Xeon 8375C · 2027-01-01", or the labels of several inputs.
std::string title_of(std::span<const NamedResult> inputs);

}  // namespace weir::report
