/// Figures as a report prints them.
#pragma once

#include <string>
#include <string_view>

#include <weir/summary.hpp>

#include "core/kind.hpp"

namespace weir::report {

std::string format(double value, Unit unit);

/// "±1.2%", or in the figure's own unit where a share of it would mislead; empty with no interval.
/// One that stops at 0 or 100% is lopsided, and reads "(0 to 48.1%)".
std::string format_spread(const Estimate& estimate, Unit unit);

/// "1.2k items/s" or, with the unit "B", "3.4 MB/s".
std::string format_rate(double rate, std::string_view unit);
/// "37%", for shares that are read down a column.
std::string format_whole_percent(double percent);

/// "1 run", "1,200 runs".
std::string counted(std::size_t count, std::string_view noun);

}  // namespace weir::report
