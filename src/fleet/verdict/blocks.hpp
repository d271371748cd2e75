/// Finds the bad cells that lie between groups of hosts.
#pragma once

#include "fleet/verdict/suspects.hpp"

namespace weir::fleet::verdict {

struct Blocks {
  std::vector<Suspect> suspects;
  /// The cells that cross a boundary and are slower still, each with the score of the boundary.
  std::unordered_map<Index, float> beyond;
};

/// `open` are weak cells. A bad one is in a block if the hosts that its sender is well with are
/// just as bad to those that its receiver is well with.
Blocks find_blocks(const CellScores& scores, const std::vector<Index>& open);

}  // namespace weir::fleet::verdict
