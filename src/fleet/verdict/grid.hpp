/// Which hosts sent to which.
#pragma once

#include "fleet/kind/pairs.hpp"

namespace weir::fleet::verdict {

using Index = std::uint32_t;

/// The traffic from one host to another.
struct GridCell {
  Index sender = 0;
  Index receiver = 0;
  /// Its first measurement, in the table.
  Index row = 0;
};

class PairGrid {
 public:
  /// Of the table's first pass.
  explicit PairGrid(const PairTable& table);

  /// Those of the pattern come first. The others are *extra*, measured to tell faults apart.
  [[nodiscard]] const std::vector<GridCell>& cells() const { return cells_; }
  [[nodiscard]] Index pattern_size() const { return pattern_size_; }
  [[nodiscard]] std::size_t host_count() const { return from_.size(); }
  /// The pattern's share of all the cells that there could be.
  [[nodiscard]] double density() const;

  /// A host's cells, in the order of their other ends.
  [[nodiscard]] const std::vector<Index>& from(Index sender) const { return from_[sender]; }
  [[nodiscard]] const std::vector<Index>& to(Index receiver) const { return to_[receiver]; }
  [[nodiscard]] std::optional<Index> find(Index sender, Index receiver) const;

  Index add_extra_cell(GridCell cell);

 private:
  std::vector<GridCell> cells_;
  Index pattern_size_ = 0;
  std::vector<std::vector<Index>> from_;
  std::vector<std::vector<Index>> to_;
};

}  // namespace weir::fleet::verdict
