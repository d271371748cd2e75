/// Counts events, faults, context switches and allocations of the calling thread, in this process.
#pragma once

#include <memory>

#include "micro/counters/event_groups.hpp"
#include "micro/engine/meter.hpp"

namespace weir::micro {

/// `events` are counted on top of the usual ones. Throws InputError for an unknown name.
std::unique_ptr<Meter> make_counting_meter(const std::vector<std::string>& events,
                                           bool with_heap = true);

}  // namespace weir::micro
