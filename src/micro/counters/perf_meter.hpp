/// Has the real perf count or profile the measured samples, and nothing else of the program.
#pragma once

#include <memory>
#include <string>

#include "micro/engine/meter.hpp"

namespace weir::micro {

/// `events` are for a `perf stat` of its own, and `fifos` those of a perf that the user started.
/// Either may be empty. If perf fails, the run gets a note and keeps its time.
std::unique_ptr<Meter> make_perf_meter(const std::string& events, const std::string& fifos);

/// Tries both. Throws InputError.
void check_perf(const std::string& events, const std::string& fifos);

}  // namespace weir::micro
