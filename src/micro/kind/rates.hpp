/// The figures of a function's run that follow from its times.
#pragma once

#include <weir/run.hpp>

namespace weir::micro {

/// Gives a run that has times other ones, and changes every rate to match.
void restate_times(Run& run, double real_ns, double cpu_ns);

}  // namespace weir::micro
