/// Fits the analysis of a shell pipeline to what could be seen of it, and to what a user of the
/// shell can change.
#pragma once

#include <weir/run.hpp>

#include "pipeline/shell/proc_reader.hpp"

namespace weir::pipeline::shell {

void conclude(Run& run, const ProcReader& reader);

}  // namespace weir::pipeline::shell
