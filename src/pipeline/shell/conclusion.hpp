/// Fits the analysis of a shell pipeline to what could be seen of it, and to what a user of the
/// shell can change.
#pragma once

#include <weir/run.hpp>

#include "pipeline/shell/watcher.hpp"

namespace weir::pipeline::shell {

void conclude(Run& run, const Watcher& watcher);

}  // namespace weir::pipeline::shell
