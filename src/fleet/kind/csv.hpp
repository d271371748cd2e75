/// A fleet in the CSV form: its summary, a row for each finding, and every pair.
#pragma once

#include "report/kinds.hpp"

namespace weir::report {

CsvForm fleet_csv_form();

}  // namespace weir::report
