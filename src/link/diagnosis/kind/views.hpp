/// How a diagnosis is shown. Each function takes runs with any key missing.
#pragma once

#include "report/kinds.hpp"

namespace weir::link::diagnosis {

void view_diagnoses(report::Report& report, const report::Measurements& all);
std::string diagnosis_console(const report::ConsoleBlock& block);

/// "Bufferbloat to the server".
std::string finding_title(Node finding);
/// "2 findings", "No fault found".
std::string diagnosis_summary(const Run& run);
/// A row for the idle path, for each direction and for both.
report::Table path_table(const Run& run);

}  // namespace weir::link::diagnosis
