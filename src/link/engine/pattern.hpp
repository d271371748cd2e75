/// The payload: an endless run of pseudo-random bytes that both ends can compute.
#pragma once

#include <cstdint>
#include <vector>

#include "link/memory/buffer.hpp"
#include "link/transports/transport.hpp"

namespace weir::link {

/// It repeats after a prime number of bytes, so data that is lost, repeated or moved in blocks does
/// not match it.
class PayloadPattern {
 public:
  static constexpr std::size_t period = 65521;

  PayloadPattern();

  /// A period and `longest_slice` more, so that a slice begins there at `offset % period`.
  static Buffer placed(std::size_t longest_slice, const Placement& place);

  /// It must not reach past the end of a period.
  [[nodiscard]] Bytes slice(std::uint64_t offset, std::size_t size) const {
    return Bytes{bytes_}.subspan(offset % period, size);
  }
  /// How many of `data`, which may be of any length, differ from the pattern from `offset` on.
  [[nodiscard]] std::uint64_t wrong_bytes(std::uint64_t offset, Bytes data) const;

 private:
  std::vector<std::byte> bytes_;
};

}  // namespace weir::link
