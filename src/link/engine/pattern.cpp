#include "link/engine/pattern.hpp"

#include <algorithm>
#include <cstring>
#include <random>

namespace weir::link {

Pattern::Pattern(std::size_t longest_slice) : bytes_(period + longest_slice) {
  std::mt19937_64 random;  // The standard fixes its output.
  for (std::size_t at = 0; at < period; at += sizeof(std::uint64_t)) {
    const std::uint64_t word = random();
    std::memcpy(&bytes_[at], &word, std::min(sizeof word, period - at));
  }
  for (std::size_t at = period; at < bytes_.size(); at += period) {
    std::memcpy(&bytes_[at], bytes_.data(), std::min(period, bytes_.size() - at));
  }
}

Buffer Pattern::placed(const Placement& place) const {
  Buffer buffer(bytes_.size(), place);
  buffer.write(0, bytes_);
  return buffer;
}

std::uint64_t Pattern::wrong_bytes(std::uint64_t offset, Bytes data) const {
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
