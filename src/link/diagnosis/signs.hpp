/// What the evidence of one direction shows. All thresholds of a diagnosis are here.
#pragma once

#include "link/diagnosis/evidence.hpp"

namespace weir::link::diagnosis {

/// From here on, calls and games suffer.
inline constexpr Seconds bloat_delay{0.05};
/// Waking a thread, a delayed ACK or a shaper's burst can add less than this without any queue.
inline constexpr Seconds visible_delay{0.004};

/// One stream has not shown what the link can carry, or how deep its queue is.
bool needs_more_streams(const LoadSeen& one_stream);

/// The rate of many streams over that of one; 1 if they were not tried.
double gain_of_streams(const WaySeen& way);
bool gains_from_streams(const WaySeen& way);

/// One stream began at a rate that many, right after it, could not hold.
bool began_with_burst(const WaySeen& way);

/// The load that held the longest queue, if that is bufferbloat.
const LoadSeen* bloated_load(const WaySeen& way);
/// Both ways at once add more than two queues that are each short enough.
bool is_bloated_by_duplex(const Evidence& evidence);

bool loses_packets(const WaySeen& way);
bool reorders_packets(const WaySeen& way);
/// The load that lost most to a policer, if there is one.
const LoadSeen* policed_load(const WaySeen& way);
/// That of the fastest load; behind a policer, that of the one which found its bucket empty.
BitRate lasting_rate(const WaySeen& way);
/// A window or a buffer held one stream below what the link then carried for many.
bool is_held_by(const WaySeen& way, Restraint window_or_buffer);
bool lacks_cpu(const WaySeen& way);

}  // namespace weir::link::diagnosis
