/// Waiting times, as people say them.
#pragma once

#include <string>

#include <weir/clock.hpp>

namespace weir::sweep {

/// "0.4 s", "42 s", "3 min 5 s", "2 h 10 min".
std::string format_duration(Seconds time);

}  // namespace weir::sweep
