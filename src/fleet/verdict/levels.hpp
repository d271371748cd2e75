/// What is usual for one figure of a fleet's cells. Figures come as *costs*: logarithms, for which
/// more is worse, so that a difference is a ratio.
#pragma once

#include <span>
#include <vector>

#include "fleet/verdict/grid.hpp"

namespace weir::fleet::verdict {

struct CostLevel {
  double centre = 0;
  /// A standard deviation, of the cells near the centre.
  double spread = 0;
  /// The least difference that matters.
  double effect = 0;

  /// How far past the centre none of `count` healthy things is expected.
  [[nodiscard]] double margin(std::size_t count) const;
};

/// The level of the densest cluster, whatever lies beside it. There must be a cost.
CostLevel level_of(std::vector<double> costs, double effect);

/// Hosts that do much better among themselves than the usual pair, as in a rack, have a level of
/// their own.
class Tiers {
 public:
  explicit Tiers(CostLevel only) : levels_{only} {}
  /// `costs` has one for each cell of the pattern, NaN where absent; not all may be.
  Tiers(const PairGrid& grid, std::span<const float> costs, double effect);

  /// 0 unless both are in one group, and then its number.
  [[nodiscard]] std::size_t tier_of(Index sender, Index receiver) const {
    return !group_.empty() && group_[sender] == group_[receiver] ? group_[sender] : 0;
  }
  [[nodiscard]] const std::vector<CostLevel>& levels() const { return levels_; }
  [[nodiscard]] std::vector<Index> members_of(std::size_t group) const;

 private:
  /// Of each host; 0 for none.
  std::vector<Index> group_;
  std::vector<CostLevel> levels_;
};

}  // namespace weir::fleet::verdict
