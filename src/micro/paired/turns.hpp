/// Makes a loop take turns with the other side's, in the order ABBA ABBA, so that a drift of the
/// machine hits both alike. It stands in the place of a meter, so it works under every front.
#pragma once

#include <optional>

#include "host/cpus.hpp"
#include "micro/engine/meter.hpp"
#include "micro/paired/orders.hpp"
#include "micro/paired/pair_board.hpp"

namespace weir::micro {

/// The CPU time of this process's other threads, and of its children that have ended.
Seconds helpers_cpu_time();
/// With more of that, as a share of the loop's time, they are part of the case's work.
inline constexpr double helpers_share = 0.1;

class TurnTaker final : public Meter {
 public:
  /// `number` is the order's. It fills in the slices of `answer`, and what they showed of the case.
  TurnTaker(const PairBoard& board, std::size_t side, std::uint32_t number, const SideOrder& order,
            SideAnswer& answer);

  void begin_loop() override;
  void end_loop() override;
  std::uint64_t begin_sample(std::uint64_t iterations) override;
  [[nodiscard]] bool gave_way() const override { return begins_slice_; }
  bool end_sample(const Sample& sample) override;

 private:
  void share_core();
  /// How many it runs of `iterations`, to take about as long as the other side does.
  std::uint64_t levelled(std::uint64_t iterations);
  void meet(std::uint64_t own_step, std::uint64_t others_step) const;

  const PairBoard& board_;
  std::size_t side_;
  std::uint32_t number_;
  const SideOrder& order_;
  const Slicing& slicing_ = order_.slicing.at(side_);
  SideAnswer& answer_;

  std::optional<host::Pinned> pinned_;
  std::uint64_t iterations_ = 0;
  std::uint64_t slices_ = 0;
  bool begins_slice_ = false;
  bool is_settling_ = false;
  long waits_before_ = 0;
  double wall_ns_ = 0;
  /// Fading sums over its slices, for a geometric mean, which a burst moves little.
  double log_paces_ = 0;
  double paces_ = 0;
  /// The fraction of an iteration that levelled() has left over.
  double owed_ = 0;
  Instant began_;
  Seconds helpers_before_{};
};

}  // namespace weir::micro
