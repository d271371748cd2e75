#include "fleet/verdict/evidence.hpp"

#include <algorithm>

namespace weir::fleet::verdict {
namespace {

constexpr Index control_count = 3;
/// A host just past its margin must not be cleared by the noise of its checks.
constexpr float bad_for_a_host = 0.75;
/// So many passes give a fault that comes and goes the benefit of the doubt.
constexpr std::uint32_t strict_passes = 4;

}  // namespace

Evidence::Evidence(const PairTable& table, Conditions conditions)
    : table_(&table), grid_(table), baseline_(table, grid_, conditions) {
  readings_.reserve(grid_.pattern_size());
  for (const Cell& one : grid_.cells()) readings_.push_back(baseline_.read(table.rows()[one.row]));
  cleared_.resize(readings_.size());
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
    checks_[known ? *known : grid_.add_witness(ends)].push_back({rows_seen_});
    passes_ = std::max(passes_, row.pass);
  }
  readings_.resize(grid_.cells().size());
  cleared_.resize(grid_.cells().size());

  std::vector<const PairRow*> controls;
  for (const Index control : controls_) {
    for (const Check& check : checks_[control]) controls.push_back(&rows[check.row]);
  }
  baseline_.calibrate_checks(controls);
  for (auto& [index, checks] : checks_) {
    for (Check& check : checks) check.reading = baseline_.read(rows[check.row]);
    if (index < grid_.pattern_size()) {
      cleared_[index] = clears(checks_of({&index, 1}, true));
      continue;
    }
    std::ranges::sort(checks, {}, [](const Check& check) { return check.reading.as_host; });
    readings_[index] = checks[checks.size() / 2].reading;
  }
}

Checks Evidence::checks_of(std::span<const Index> cells, bool as_host) const {
  Checks all;
  for (const Index index : cells) {
    const auto found = checks_.find(index);
    if (found == checks_.end()) continue;
    for (const auto& [row, reading] : found->second) {
      const bool is_bad = as_host ? reading.as_host > bad_for_a_host : reading.as_link > 1;
      ++(is_bad ? all.bad : all.good);
      if (is_bad) all.bad_passes |= 1U << (table_->rows()[row].pass % 32);
    }
  }
  return all;
}

bool Evidence::clears(const Checks& checks) const {
  return checks.good >= 2 && checks.good > (passes_ <= strict_passes ? 2 : 1) * checks.bad;
}

}  // namespace weir::fleet::verdict
