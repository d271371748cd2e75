/// All that is known of each cell: how its first measurement compares, and what its checks found.
#pragma once

#include <unordered_map>

#include "fleet/verdict/baseline.hpp"

namespace weir::fleet::verdict {

inline constexpr std::uint32_t max_passes = 8;
/// Halfway to what would stand out in a host.
inline constexpr float weak_score = 0.5;

/// Checks, of one cell or of several.
struct Checks {
  std::size_t bad = 0;
  std::size_t good = 0;
  /// A bit for each pass in which one was bad.
  std::uint32_t bad_passes = 0;
};

class CellScores {
 public:
  /// The table must have the whole pattern, and outlive this.
  CellScores(const PairTable& table, Conditions conditions);
  CellScores(const CellScores&) = delete;
  CellScores& operator=(const CellScores&) = delete;

  /// Takes in the checks that the table has by now.
  void update();

  [[nodiscard]] const PairTable& table() const { return *table_; }
  [[nodiscard]] const PairGrid& grid() const { return grid_; }
  [[nodiscard]] const Baseline& baseline() const { return baseline_; }
  [[nodiscard]] const GridCell& cell(Index index) const { return grid_.cells()[index]; }
  /// Healthy cells, to be measured beside the suspects.
  [[nodiscard]] const std::vector<Index>& controls() const { return controls_; }

  /// Its first measurement; but a check if it went bad, and of an extra cell the settled one.
  [[nodiscard]] const RunScore& score(Index cell) const { return first_scores_[cell]; }
  /// It was good in the pattern, and has been bad since.
  [[nodiscard]] bool went_bad(Index cell) const { return went_bad_[cell]; }
  /// The median of its measurements.
  [[nodiscard]] RunScore settled(Index cell) const;
  /// It stood out among all cells, and its checks have not cleared it.
  [[nodiscard]] bool is_bad(Index cell) const { return score(cell).as_link > 1 && !cleared_[cell]; }
  /// Likewise, but only past `weak_score`.
  [[nodiscard]] bool is_weak(Index cell) const {
    return score(cell).as_host > weak_score && !cleared_[cell];
  }

  /// Among at least one, by their scores for a host.
  [[nodiscard]] Index median_cell(std::vector<Index> cells) const;
  /// A link's are bad if they are a margin past the score `usual`.
  [[nodiscard]] Checks checks_of(std::span<const Index> cells, bool as_host, float usual = 0) const;
  [[nodiscard]] bool clears(const Checks& checks) const;

 private:
  void review(Index cell, const std::vector<RunScore>& checks);

  const PairTable* table_;
  PairGrid grid_;
  Baseline baseline_;
  std::vector<RunScore> first_scores_;
  std::vector<bool> cleared_;
  std::vector<bool> went_bad_;
  std::vector<Index> controls_;
  std::unordered_map<Index, std::vector<RunScore>> checks_;
  Index rows_seen_ = 0;
  std::uint32_t passes_ = 0;
};

}  // namespace weir::fleet::verdict
