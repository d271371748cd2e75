/// Adds what a case's function reported to its run. A pure function.
#pragma once

#include <weir/run.hpp>

#include "gbench/call.hpp"

namespace weir::gbench {

/// `run` is the engine's, with times and iterations for one thread. `totals` are of its last call.
void add_figures(Run& run, const Instance& instance, const Totals& totals);

}  // namespace weir::gbench
