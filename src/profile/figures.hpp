/// From the findings to the keys of a run.
#pragma once

#include <weir/run.hpp>

#include "watch/analysis/findings.hpp"

namespace weir::profile {

/// The run fails if there is no prospect.
void store_findings(Run& run, const watch::Findings& findings, const watch::Recording& recording);

}  // namespace weir::profile
