/// The times at which the requests of a stream were due. Each opens with one, unless its bytes are
/// to be verified.
#pragma once

#include "link/engine/gauges.hpp"
#include "link/engine/message_header.hpp"
#include "link/plan.hpp"

namespace weir::link {

class RequestStamps {
 public:
  static bool are_in(const Flow& flow) {
    return flow.role == Role::ping_pong && !flow.verify && flow.size >= sizeof(std::uint32_t);
  }

  static void write(std::byte* request, Instant due) {
    const std::uint32_t stamp = stamp_at(due);
    std::memcpy(request, &stamp, sizeof stamp);
  }

  /// `offset` is where in the stream `piece` lies. A stamp that comes in two pieces is left out.
  static void read(Bytes piece, std::uint64_t offset, std::uint64_t size, Instant now,
                   DelayGauge& gauge) {
    std::uint32_t stamp = 0;
    for (std::uint64_t at = (size - offset % size) % size; at + sizeof stamp <= piece.size();
         at += size) {
      std::memcpy(&stamp, &piece[at], sizeof stamp);
      gauge.record_transit(stamp, stamp_at(now), unit_ns);
    }
  }

 private:
  /// A stream delivers even what has waited through an outage of minutes.
  static constexpr double unit_ns = 250;

  static std::uint32_t stamp_at(Instant time) {
    return stamp_of(time - Instant{}, Clock::get(), unit_ns);
  }
};

}  // namespace weir::link
