/// A message's sequence number travels outside its payload, so that a message may be of one byte,
/// and may lie where the processor cannot write.
#pragma once

#include <array>

#include "link/engine/message_header.hpp"

namespace weir::link::rdma {

/// The warm-up's bit and the low 31, for a request's immediate data.
inline std::uint32_t shorten(std::uint64_t sequence) {
  return static_cast<std::uint32_t>((sequence & warmup_bit) >> 32 | (sequence & 0x7fff'ffff));
}

/// Undoes shorten(), for numbers that are within 2^30 of the one before.
class Widener {
 public:
  std::uint64_t operator()(std::uint32_t brief) {
    const std::uint64_t phase = brief >> 31;
    std::uint64_t& last = last_[phase];
    const auto step =
        static_cast<std::int32_t>((brief - static_cast<std::uint32_t>(last)) << 1) / 2;
    last += static_cast<std::uint64_t>(std::int64_t{step});
    return (last & ~warmup_bit) | phase << 63;
  }

 private:
  std::array<std::uint64_t, 2> last_{};
};

/// The last byte of a write that is polled for. It has the warm-up's bit, and differs from what the
/// slot held a lap before, and from zero.
inline std::uint8_t marker(std::uint64_t lap, bool warmup) {
  return static_cast<std::uint8_t>((lap % 127 + 1) | (warmup ? 0x80 : 0));
}

}  // namespace weir::link::rdma
