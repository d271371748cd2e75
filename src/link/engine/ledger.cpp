#include "link/engine/ledger.hpp"

#include <algorithm>

namespace weir::link {

Ledger::Ledger(std::uint64_t horizon) : horizon_(horizon), words_(horizon / 8, {}) {}

std::uint64_t Ledger::record(std::uint64_t first, std::uint64_t count) {
  const std::uint64_t before = received_;
  for (; count > 0 && first < next_; ++first, --count) record_behind(first);
  if (count > 0) {
    fill(next_, first - next_, false);
    fill(first, count, true);
    next_ = first + count;
    received_ += count;
  }
  return received_ - before;
}

void Ledger::record_behind(std::uint64_t sequence) {
  std::uint64_t& word = word_of(sequence);
  const std::uint64_t bit = std::uint64_t{1} << (sequence % 64);
  if (next_ - sequence > horizon_) {
    ++too_late_;
  } else if ((word & bit) != 0) {
    ++duplicates_;
  } else {
    word |= bit;
    ++received_;
    ++reordered_;
  }
}

void Ledger::fill(std::uint64_t first, std::uint64_t count, bool seen) {
  for (count = std::min(count, horizon_); count > 0;) {
    const std::uint64_t bits = std::min(count, 64 - first % 64);
    // NOLINTNEXTLINE(clang-analyzer-core.BitwiseShift): `bits` is at least 1.
    const std::uint64_t mask = (~std::uint64_t{0} >> (64 - bits)) << (first % 64);
    std::uint64_t& word = word_of(first);
    word = seen ? word | mask : word & ~mask;
    first += bits;
    count -= bits;
  }
}

}  // namespace weir::link
