/// The tables of one pipeline run, which the console, the page and the Markdown all show. A column
/// with no figure in it is left out, and a table with no such column has no rows.
#pragma once

#include "report/model/report.hpp"

namespace weir::report {

/// How each stage's time divides. Rows are in the order of the stages.
Table stage_table(const Run& run);
/// How each stage's working time divides, and its share of the CPU.
Table work_table(const Run& run);
Table item_table(const Run& run);
/// Without direct calls, which have no queue.
Table channel_table(const Run& run);
/// The greatest gain first.
Table what_if_table(const Run& run);
/// A row for each stretch of time with one bottleneck; none if there is only one such stretch.
Table bottleneck_table(const Run& run);

}  // namespace weir::report
