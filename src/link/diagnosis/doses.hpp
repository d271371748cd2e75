/// How much traffic each experiment sends, and for how long.
#pragma once

#include <weir/units.hpp>

namespace weir::link::diagnosis {

/// One stream and then many in each direction, and both ways at once.
inline constexpr int most_loads = 5;
inline constexpr Seconds longest_usual_load{4};
/// Enough to multiply a window or a lossy path's rate, and few enough for a slow link.
inline constexpr std::uint64_t many_streams = 8;
/// Each way, as in flent's RRUL test.
inline constexpr std::uint64_t duplex_streams = 4;

/// Long enough for slow start, and then for CUBIC to fill a queue past where bufferbloat begins.
Seconds time_to_fill(Seconds round_trip);
/// That, within the usual bound.
Seconds load_time(Seconds round_trip);
/// Shorter, since several streams start faster and each queue has been sounded already.
Seconds duplex_time(Seconds round_trip);

/// Datagrams that show loss and reordering: many and small, at a fraction of what TCP carried.
struct PacedDose {
  std::uint64_t size = 0;
  MessageRate rate;
  std::uint64_t burst = 1;
  Seconds seconds{};

  [[nodiscard]] double packets() const { return rate.per_second * seconds.count(); }
  [[nodiscard]] double bits_per_second() const {
    return 8 * static_cast<double>(size) * rate.per_second;
  }
};

PacedDose paced_dose(BitRate carried, std::uint64_t largest_payload);

}  // namespace weir::link::diagnosis
