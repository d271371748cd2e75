#include "link/diagnosis/doses.hpp"

#include <algorithm>

namespace weir::link::diagnosis {
namespace {

/// Out of slow start, CUBIC grows by 5% a round trip, which adds 50 ms to a queue each second.
constexpr Seconds queue_filling_time{1.5};
/// From ten segments to the 2,500 that 300 Mbit/s need at 100 ms. Eight streams begin with 80.
constexpr double slow_start_round_trips = 8;

/// A pacer that is late catches up at four times its rate, and even then TCP's is not exceeded.
constexpr double paced_share = 0.25;
/// Ethernet, IPv6 and UDP. They count against that share.
constexpr double header_bytes = 62;
constexpr double least_payload = 16;
/// A second of this shows a loss of 0.1% as eight packets, and costs an end little.
constexpr double most_packet_rate = 8000;
/// On a slow link the probe lasts longer, for this many packets, but within these times.
constexpr double wanted_packets = 2000;
constexpr Seconds shortest_probe{1};
constexpr Seconds longest_probe{2};
/// Only packets that are close together can overtake each other. So few fit in any queue.
constexpr std::uint64_t packets_in_burst = 4;

}  // namespace

Seconds time_to_fill(Seconds round_trip) {
  return queue_filling_time + slow_start_round_trips * round_trip;
}

Seconds load_time(Seconds round_trip) {
  return std::min(time_to_fill(round_trip), longest_usual_load);
}

Seconds duplex_time(Seconds round_trip) { return load_time(round_trip) * 0.6; }

PacedDose paced_dose(BitRate carried, std::uint64_t largest_payload) {
  const double bytes_a_second = paced_share * carried.per_second / 8;
  const double size = std::max(std::min(bytes_a_second / most_packet_rate - header_bytes,
                                        static_cast<double>(largest_payload)),
                               least_payload);
  const double rate = std::min(bytes_a_second / (size + header_bytes), most_packet_rate);
  return {static_cast<std::uint64_t>(size),
          {rate},
          packets_in_burst,
          std::clamp(Seconds{wanted_packets / rate}, shortest_probe, longest_probe)};
}

}  // namespace weir::link::diagnosis
