/// What a comparison shares with the two suites that it has started: a page on which the sides
/// take turns, and a log of its orders and their answers. Both are in one file in memory.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include <weir/run.hpp>

#include "core/descriptor.hpp"

namespace weir::micro {

/// Holds "VERSION SIDE". The board is host::shared_descriptor_number.
inline constexpr const char* side_variable = "WEIR_SIDE";
/// The sides may be built on other releases than the comparison. Raise it with any change to the
/// page, the log or orders.hpp.
inline constexpr int board_version = 2;

/// How far a side has got. It only grows.
struct SidePosition {
  static constexpr std::uint32_t end = std::numeric_limits<std::uint32_t>::max();

  std::uint32_t order = 0;
  /// Within that order; `end` once nothing more of it is timed.
  std::uint32_t step = 0;

  [[nodiscard]] std::uint64_t packed() const { return std::uint64_t{order} << 32 | step; }
};

struct SideState {
  std::atomic<bool> attached = false;
  /// Whether its front is one whose program usually goes on to read its own results.
  std::atomic<bool> reads_results = false;
  /// How many orders it has begun, and how many it has answered.
  std::atomic<std::uint32_t> begun = 0;
  std::atomic<std::uint32_t> answered = 0;
  /// It changes with each order and sample.
  std::atomic<std::uint64_t> pulse = 0;
  /// The core that it was on when the sides were to share one.
  std::atomic<int> cpu = 0;
  /// The time of an iteration in its recent slices; 0 before a loop's first.
  std::atomic<double> pace_ns = 0;

  std::atomic<std::uint64_t> position = 0;
  /// The other's position that it sleeps for; 0 while it is awake.
  std::atomic<std::uint64_t> awaited = 0;
  std::atomic<std::uint32_t> bell = 0;
};

class PairBoard {
 public:
  /// Side 0 is the old one, and side 1 the new. The comparison writes to the log as a third.
  static constexpr std::size_t comparison = 2;

  static PairBoard create();
  /// Throws MeasureError if the file is no board.
  explicit PairBoard(Descriptor file);
  PairBoard(const PairBoard&) = delete;
  PairBoard& operator=(const PairBoard&) = delete;
  ~PairBoard();

  [[nodiscard]] int descriptor() const { return file_.get(); }
  [[nodiscard]] SideState& state_of(std::size_t side) const { return states_->at(side); }

  /// Wakes the other side, if this is what it sleeps for.
  void reach(std::size_t side, SidePosition position) const;
  /// Sleeps until the other side has got there.
  void await(std::size_t side, SidePosition position) const;
  /// For a side that has ended: the other no longer waits for it.
  void mark_ended(std::size_t side) const { reach(side, {SidePosition::end, SidePosition::end}); }
  [[nodiscard]] bool has_ended(std::size_t side) const;

  void write(std::size_t author, std::vector<Run> runs) const;
  /// All that the author has written; nothing if it never has.
  [[nodiscard]] std::optional<std::vector<Run>> read(std::size_t author) const;

 private:
  using SideStates = std::array<SideState, 2>;

  Descriptor file_;
  SideStates* states_;
};

}  // namespace weir::micro
