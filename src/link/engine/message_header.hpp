/// The first 16 bytes of every datagram. They count as payload.
#pragma once

#include <array>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>

#include <weir/clock.hpp>

namespace weir::link {

using Bytes = std::span<const std::byte>;

static_assert(std::endian::native == std::endian::little, "headers are sent as they lie in memory");

/// Set in the sequence numbers of the warm-up. Those of the measured window count from 0.
inline constexpr std::uint64_t warmup_bit = std::uint64_t{1} << 63;

struct MessageHeader {
  std::uint32_t tag;
  /// The sender's clock in units of stamp_unit_ns, modulo 2^32. Only differences are needed.
  std::uint32_t stamp;
  std::uint64_t sequence;

  static MessageHeader at(const std::byte* message) {
    MessageHeader header{};
    std::memcpy(&header, message, sizeof header);
    return header;
  }
  [[nodiscard]] bool is_at(const std::byte* message) const {
    std::array<std::uint64_t, 2> words{};
    std::memcpy(words.data(), message, sizeof words);
    return ((words[0] ^ (tag | std::uint64_t{stamp} << 32)) | (words[1] ^ sequence)) == 0;
  }
  void write_to(std::byte* message) const { std::memcpy(message, this, sizeof *this); }
};

/// Fine enough for jitter, and so coarse that a change in delay of up to 34 s can be told.
inline constexpr std::uint32_t stamp_unit_ns = 16;

inline std::uint32_t stamp_of(Ticks since_start, const Clock& clock,
                              double unit_ns = stamp_unit_ns) {
  return static_cast<std::uint32_t>(
      static_cast<std::int64_t>(clock.nanoseconds(since_start) * (1 / unit_ns)));
}

}  // namespace weir::link
