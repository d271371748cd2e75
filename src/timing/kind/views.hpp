/// Timed commands in a report and on the console: the hooks of report/kinds.hpp.
#pragma once

#include "report/kinds.hpp"
#include "timing/kind/keys.hpp"

namespace weir::timing {

void view_commands(report::Report& report, const report::Measurements& all);
std::string commands_console(const report::ConsoleBlock& block);

}  // namespace weir::timing
