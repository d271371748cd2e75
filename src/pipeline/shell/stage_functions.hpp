/// The functions in which a shell pipeline's stages use their CPU time.
#pragma once

#include <weir/run.hpp>

#include "pipeline/shell/proc_reader.hpp"
#include "watch/watcher.hpp"

namespace weir::pipeline::shell {

/// Gives them to the leading stages of a valid run, or notes why a CPU-bound one has none. The
/// run's stages are those of `reader`.
void add_functions(Run& run, const watch::Recording& stacks, const ProcReader& reader);

}  // namespace weir::pipeline::shell
