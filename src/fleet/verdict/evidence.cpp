#include "fleet/verdict/evidence.hpp"

#include <algorithm>

namespace weir::fleet::verdict {
namespace {

constexpr Index control_count = 3;
/// A host just past its margin must not be cleared by the noise of its checks.
constexpr float bad_for_a_host = 0.75;
/// For so many passes, a suspect whose checks disagree is kept: its fault may come and go.
constexpr std::uint32_t strict_passes = 4;

}  // namespace

Evidence::Evidence(const PairTable& table, Conditions conditions)
    : table_(&table), grid_(table), baseline_(table, grid_, conditions) {
  readings_.reserve(grid_.pattern_size());
  for (const Cell& one : grid_.cells()) readings_.push_back(baseline_.read(one.row));
  cleared_.resize(readings_.size());
  went_bad_.resize(readings_.size());
  choose_controls();
}

void Evidence::choose_controls() {
  std::vector<Index> healthy;
  for (Index at = 0; at < grid_.pattern_size(); ++at) {
    if (!is_weak(at)) healthy.push_back(at);
  }
  const std::size_t count = std::min<std::size_t>(healthy.size(), control_count);
  for (std::size_t at = 0; at < count; ++at) {
    controls_.push_back(healthy[(2 * at + 1) * healthy.size() / (2 * count)]);
  }
}

void Evidence::update() {
  const std::vector<PairRow>& rows = table_->rows();
  for (; rows_seen_ < rows.size(); ++rows_seen_) {
    const PairRow& row = rows[rows_seen_];
    if (row.pass == 0 || !table_->crosses_a_link(row)) continue;
    const Cell ends{table_->first_ranks()[row.sender], table_->first_ranks()[row.receiver],
                    rows_seen_};
    const std::optional<Index> known = grid_.find(ends.sender, ends.receiver);
    checks_[known ? *known : grid_.add_witness(ends)].push_back({.row = rows_seen_});
    passes_ = std::max(passes_, row.pass);
  }
  readings_.resize(grid_.cells().size());
  cleared_.resize(grid_.cells().size());
  went_bad_.resize(grid_.cells().size());

  std::vector<const PairRow*> controls;
  for (const Index control : controls_) {
    for (const Reading& check : checks_[control]) controls.push_back(&rows[check.row]);
  }
  baseline_.calibrate_checks(controls);
  for (auto& [index, checks] : checks_) {
    for (Reading& check : checks) check = baseline_.read(check.row);
    if (index < grid_.pattern_size()) {
      review(index, checks);
    } else {
      readings_[index] = settled(index);
    }
  }
}

void Evidence::review(Index cell, const std::vector<Reading>& checks) {
  const Reading first = baseline_.read(grid_.cells()[cell].row);
  const Checks since = checks_of({&cell, 1}, false);
  went_bad_[cell] = first.as_link <= 1 && since.good == 0 &&
                    (since.bad >= 2 || (since.bad == 1 && checks.back().has(failed)));
  readings_[cell] = went_bad_[cell] ? checks.back() : first;
  cleared_[cell] = clears(checks_of({&cell, 1}, true));
}

Reading Evidence::settled(Index cell) const {
  const auto found = checks_.find(cell);
  if (found == checks_.end()) return readings_[cell];
  std::vector<Reading> all = found->second;
  if (cell < grid_.pattern_size()) all.push_back(readings_[cell]);
  std::ranges::sort(all, {}, &Reading::as_host);
  // Between two: chance makes a run slower, but makes it miss a loss.
  const Reading& upper = all[all.size() / 2];
  return upper.is_of_speed() ? all[(all.size() - 1) / 2] : upper;
}

Checks Evidence::checks_of(std::span<const Index> cells, bool as_host, float usual) const {
  Checks all;
  for (const Index index : cells) {
    const auto found = checks_.find(index);
    if (found == checks_.end()) continue;
    for (const Reading& reading : found->second) {
      const bool is_bad = as_host ? reading.as_host > bad_for_a_host : reading.as_link > usual + 1;
      ++(is_bad ? all.bad : all.good);
      if (is_bad) all.bad_passes |= 1U << (table_->rows()[reading.row].pass % 32);
    }
  }
  return all;
}

bool Evidence::clears(const Checks& checks) const {
  const std::size_t weight = passes_ <= strict_passes ? 1 : passes_ < max_passes ? 2 : 4;
  return checks.good >= 2 && weight * checks.good > 2 * checks.bad;
}

}  // namespace weir::fleet::verdict
