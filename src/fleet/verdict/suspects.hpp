/// Explains a fleet's bad cells by as few things as it can: hosts, then blocks, then links.
#pragma once

#include "fleet/verdict/cell_scores.hpp"

namespace weir::fleet::verdict {

enum class SuspectKind : std::uint8_t {
  host,
  link,
  /// One cell, whose link cannot be told from one of its ends.
  path,
  /// From some hosts to some others, which are well among themselves.
  block,
  /// A block that is only slower, as the way from one rack to another is. It is no fault.
  boundary,
};

struct Suspect {
  SuspectKind kind = SuspectKind::link;
  /// The cells that it explains.
  std::vector<Index> cells;
  /// A host is in one of these, or for round trips in both.
  std::vector<Index> senders;
  std::vector<Index> receivers;
  /// Of a host, how many cells it has in all.
  std::size_t of_cells = 0;
  Checks checks;
  bool is_confirmed = false;
};

struct Suspects {
  /// Those that their checks have not cleared.
  std::vector<Suspect> standing;
  /// How many cells are taken to have looked bad by chance.
  double flukes = 0;
};

Suspects find_suspects(const CellScores& scores);

struct Blocks {
  std::vector<Suspect> suspects;
  /// The cells that cross a boundary and are slower still, each with the score of the boundary.
  std::unordered_map<Index, float> beyond;
};

/// `open` are weak cells. A bad one is in a block if the hosts that its sender is well with are
/// just as bad to those that its receiver is well with.
Blocks find_blocks(const CellScores& scores, const std::vector<Index>& open);

}  // namespace weir::fleet::verdict
