/// How comparisons are shown: the hooks of report/kinds.hpp.
#pragma once

#include "report/kinds.hpp"

namespace weir::compare {

void view_comparison(report::Report& report, const report::Measurements& all);
void lead_with_comparison(report::Report& report, const report::Measurements& all);
std::string comparison_console(const report::ConsoleBlock& block);
/// A comparison's answer is beside its metrics, so all its details are columns.
report::CsvForm comparison_csv_form();

}  // namespace weir::compare
