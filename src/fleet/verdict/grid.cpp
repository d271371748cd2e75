#include "fleet/verdict/grid.hpp"

#include <algorithm>

namespace weir::fleet::verdict {

PairGrid::PairGrid(const PairTable& table)
    : from_(table.hosts().size()), to_(table.hosts().size()) {
  std::vector<std::vector<GridCell>> by_sender(host_count());
  for (Index at = 0; at < table.rows().size(); ++at) {
    const PairRow& row = table.rows()[at];
    if (row.pass == 0) by_sender[row.sender].push_back({row.sender, row.receiver, at});
  }
  for (Index host = 0; host < host_count(); ++host) {
    std::ranges::stable_sort(by_sender[host], {}, &GridCell::receiver);
    for (const GridCell& cell : by_sender[host]) {
      if (!from_[host].empty() && cells_.back().receiver == cell.receiver) continue;
      from_[host].push_back(pattern_size_);
      to_[cell.receiver].push_back(pattern_size_++);
      cells_.push_back(cell);
    }
  }
}

double PairGrid::density() const {
  const auto count = static_cast<double>(host_count());
  return count < 2 ? 0 : pattern_size_ / (count * (count - 1));
}

std::optional<Index> PairGrid::find(Index sender, Index receiver) const {
  const std::vector<Index>& row = from_[sender];
  const auto receiver_of = [&](Index cell) { return cells_[cell].receiver; };
  // Where it is among all pairs.
  if (const Index guess = receiver - (receiver > sender ? 1 : 0);
      guess < row.size() && receiver_of(row[guess]) == receiver) {
    return row[guess];
  }
  const auto found = std::ranges::lower_bound(row, receiver, {}, receiver_of);
  if (found == row.end() || receiver_of(*found) != receiver) return std::nullopt;
  return *found;
}

Index PairGrid::add_extra_cell(GridCell cell) {
  const auto index = static_cast<Index>(cells_.size());
  cells_.push_back(cell);
  const auto insert = [&](std::vector<Index>& list, Index GridCell::*end) {
    const auto end_of = [&](Index other) { return cells_[other].*end; };
    list.insert(std::ranges::lower_bound(list, cell.*end, {}, end_of), index);
  };
  insert(from_[cell.sender], &GridCell::receiver);
  insert(to_[cell.receiver], &GridCell::sender);
  return index;
}

}  // namespace weir::fleet::verdict
