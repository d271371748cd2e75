/// How the samples of function runs are distributed.
#pragma once

#include "report/model/measurement.hpp"

namespace weir::report {

/// A chart and a table, of the measurements whose valid runs have samples.
void add_sample_times(Section& section, const Measurements& all);

}  // namespace weir::report
