#include "link/engine/pattern.hpp"

#include <algorithm>
#include <cstring>
#include <random>

namespace weir::link {

PayloadPattern::PayloadPattern() : bytes_(period) {
  std::mt19937_64 random;  // The standard fixes its output.
  for (std::size_t at = 0; at < period; at += sizeof(std::uint64_t)) {
    const std::uint64_t word = random();
    std::memcpy(&bytes_[at], &word, std::min(sizeof word, period - at));
  }
}

Buffer PayloadPattern::placed(std::size_t longest_slice, const Placement& place) {
  const PayloadPattern pattern;
  Buffer buffer(period + longest_slice, place);
  for (std::size_t at = 0; at < buffer.size(); at += period) {
    buffer.write(at, pattern.slice(0, std::min(period, buffer.size() - at)));
  }
  return buffer;
}

std::uint64_t PayloadPattern::wrong_bytes(std::uint64_t offset, Bytes data) const {
  std::uint64_t wrong = 0;
  while (!data.empty()) {
    const Bytes expected = slice(offset, std::min(data.size(), period - offset % period));
    if (std::memcmp(expected.data(), data.data(), expected.size()) != 0) {
      for (std::size_t at = 0; at < expected.size(); ++at)
        wrong += expected[at] != data[at] ? 1U : 0U;
    }
    offset += expected.size();
    data = data.subspan(expected.size());
  }
  return wrong;
}

}  // namespace weir::link
