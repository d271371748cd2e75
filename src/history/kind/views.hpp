/// The hooks of report/kinds.hpp for bisections.
#pragma once

#include "history/kind/keys.hpp"
#include "report/kinds.hpp"

namespace weir::history {

void view_bisections(report::Report& report, const report::Measurements& all);
std::string bisections_console(const report::ConsoleBlock& block);
report::CsvForm bisection_csv_form();

}  // namespace weir::history
