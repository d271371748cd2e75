/// Google Benchmark lets cases share a name, and two cases must not pass for repeats of one.
#pragma once

#include <span>

#include <weir/run.hpp>

namespace weir::micro {

/// Within a process a case's repeats count up, so a run that does not go on counting is of another
/// case, which becomes "name #2". Runs of other kinds, and a sweep's, stay as they are.
void number_namesakes(std::span<Run* const> runs);

}  // namespace weir::micro
