/// How a fleet is shown: the hooks of report/kinds.hpp.
#pragma once

#include "report/kinds.hpp"

namespace weir::fleet {

void view_fleets(report::Report& report, const report::Measurements& all);
void lead_with_fleets(report::Report& report, const report::Measurements& all);
std::string fleet_console(const report::ConsoleBlock& block);
/// Its summary, a row for each finding, and every pair.
report::CsvForm fleet_csv_form();

}  // namespace weir::fleet
