#include "fleet/verdict/cell_scores.hpp"

#include <algorithm>

namespace weir::fleet::verdict {
namespace {

constexpr Index control_count = 3;
/// A host just past its margin must not be cleared by the noise of its checks.
constexpr float bad_for_a_host = 0.75;
/// For so many passes, a suspect whose checks disagree is kept: its fault may come and go.
constexpr std::uint32_t strict_passes = 4;

}  // namespace

CellScores::CellScores(const PairTable& table, Conditions conditions)
    : table_(&table), grid_(table), baseline_(table, grid_, conditions) {
  first_scores_.reserve(grid_.pattern_size());
  for (const GridCell& one : grid_.cells()) first_scores_.push_back(baseline_.score_of(one.row));
  cleared_.resize(first_scores_.size());
  went_bad_.resize(first_scores_.size());

  std::vector<Index> healthy;
  for (Index at = 0; at < grid_.pattern_size(); ++at) {
    if (!is_weak(at)) healthy.push_back(at);
  }
  const std::size_t count = std::min<std::size_t>(healthy.size(), control_count);
  for (std::size_t at = 0; at < count; ++at) {
    controls_.push_back(healthy[(2 * at + 1) * healthy.size() / (2 * count)]);
  }
}

void CellScores::update() {
  const std::vector<PairRow>& rows = table_->rows();
  for (; rows_seen_ < rows.size(); ++rows_seen_) {
    const PairRow& row = rows[rows_seen_];
    if (row.pass == 0) continue;
    const GridCell ends{row.sender, row.receiver, rows_seen_};
    const std::optional<Index> known = grid_.find(ends.sender, ends.receiver);
    checks_[known ? *known : grid_.add_extra_cell(ends)].push_back({.row = rows_seen_});
    passes_ = std::max(passes_, row.pass);
  }
  first_scores_.resize(grid_.cells().size());
  cleared_.resize(grid_.cells().size());
  went_bad_.resize(grid_.cells().size());

  std::vector<const PairRow*> controls;
  for (const Index control : controls_) {
    for (const RunScore& check : checks_[control]) controls.push_back(&rows[check.row]);
  }
  baseline_.calibrate_checks(controls);
  for (auto& [index, checks] : checks_) {
    for (RunScore& check : checks) check = baseline_.score_of(check.row);
    if (index < grid_.pattern_size()) {
      review(index, checks);
    } else {
      first_scores_[index] = settled(index);
    }
  }
}

void CellScores::review(Index cell, const std::vector<RunScore>& checks) {
  const RunScore first = baseline_.score_of(grid_.cells()[cell].row);
  const Checks since = checks_of({&cell, 1}, false);
  went_bad_[cell] = first.as_link <= 1 && since.good == 0 &&
                    (since.bad >= 2 || (since.bad == 1 && checks.back().has(failed)));
  first_scores_[cell] = went_bad_[cell] ? checks.back() : first;
  cleared_[cell] = clears(checks_of({&cell, 1}, true));
}

RunScore CellScores::settled(Index cell) const {
  const auto found = checks_.find(cell);
  if (found == checks_.end()) return first_scores_[cell];
  std::vector<RunScore> all = found->second;
  if (cell < grid_.pattern_size()) all.push_back(first_scores_[cell]);
  std::ranges::sort(all, {}, &RunScore::as_host);
  // Between two: chance makes a run slower, but makes it miss a loss.
  const RunScore& upper = all[all.size() / 2];
  return upper.is_of_speed() ? all[(all.size() - 1) / 2] : upper;
}

Index CellScores::median_cell(std::vector<Index> cells) const {
  const auto middle = cells.begin() + std::ssize(cells) / 2;
  std::ranges::nth_element(cells, middle, {}, [&](Index cell) { return score(cell).as_host; });
  return *middle;
}

Checks CellScores::checks_of(std::span<const Index> cells, bool as_host, float usual) const {
  Checks all;
  for (const Index index : cells) {
    const auto found = checks_.find(index);
    if (found == checks_.end()) continue;
    for (const RunScore& score : found->second) {
      const bool is_bad = as_host ? score.as_host > bad_for_a_host : score.as_link > usual + 1;
      ++(is_bad ? all.bad : all.good);
      if (is_bad) all.bad_passes |= 1U << (table_->rows()[score.row].pass % 32);
    }
  }
  return all;
}

bool CellScores::clears(const Checks& checks) const {
  // What a good check counts for grows with the passes, so that the checking ends.
  const std::size_t weight = passes_ <= strict_passes ? 1 : passes_ < max_passes ? 2 : 4;
  return checks.good >= 2 && weight * checks.good > 2 * checks.bad;
}

}  // namespace weir::fleet::verdict
