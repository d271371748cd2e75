/// The pictures of one pipeline run: its graph, and its stages and channels over time.
#pragma once

#include "report/model/report.hpp"

namespace weir::report {

void add_pipeline_charts(Section& section, const Run& run);

}  // namespace weir::report
