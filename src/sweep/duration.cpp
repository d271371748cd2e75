#include "sweep/duration.hpp"

#include <cmath>

#include <fmt/core.h>

namespace weir::sweep {

std::string format_duration(Seconds time) {
  if (time.count() < 9.95) return fmt::format("{:.1f} s", time.count());
  const double seconds = std::round(time.count());
  if (seconds < 60) return fmt::format("{:.0f} s", seconds);
  const bool is_long = seconds >= 3600;
  const double small = is_long ? std::round(seconds / 60) : seconds;
  return fmt::format("{:.0f} {} {:.0f} {}", std::floor(small / 60), is_long ? "h" : "min",
                     std::fmod(small, 60), is_long ? "min" : "s");
}

}  // namespace weir::sweep
