/// Tells exactly which sequence numbers arrived, once or twice, in order or not.
#pragma once

#include <cstdint>

#include "link/memory/buffer.hpp"

namespace weir::link {

/// Memory is one bit for each number within the horizon, whatever the length of the run. What was
/// lost is what was sent less received(), so loss at the tail counts and duplicates cancel nothing.
class Ledger {
 public:
  static constexpr std::uint64_t default_horizon = 1 << 22;

  /// `horizon` is a power of two, at least 64.
  explicit Ledger(std::uint64_t horizon = default_horizon);

  /// Records `count` consecutive numbers, and returns how many of them were new.
  std::uint64_t record(std::uint64_t first, std::uint64_t count = 1);

  [[nodiscard]] std::uint64_t received() const { return received_; }
  [[nodiscard]] std::uint64_t duplicates() const { return duplicates_; }
  /// Arrived for the first time after a higher number had, as RFC 4737 counts.
  [[nodiscard]] std::uint64_t reordered() const { return reordered_; }
  /// Arrived more than the horizon behind the highest number, where a straggler cannot be told from
  /// a duplicate. These count as neither.
  [[nodiscard]] std::uint64_t too_late() const { return too_late_; }
  /// One past the highest number.
  [[nodiscard]] std::uint64_t next() const { return next_; }

 private:
  void record_behind(std::uint64_t sequence);
  void fill(std::uint64_t first, std::uint64_t count, bool seen);
  std::uint64_t& word_of(std::uint64_t sequence) {
    return reinterpret_cast<std::uint64_t*>(words_.data())[(sequence & (horizon_ - 1)) / 64];
  }

  std::uint64_t horizon_;
  /// Not on the heap, which would not give so large a block back to the system.
  Buffer words_;
  std::uint64_t next_ = 0;
  std::uint64_t received_ = 0;
  std::uint64_t duplicates_ = 0;
  std::uint64_t reordered_ = 0;
  std::uint64_t too_late_ = 0;
};

}  // namespace weir::link
