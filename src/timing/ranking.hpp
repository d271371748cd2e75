/// Which commands are surely slower than which. A pure function.
#pragma once

#include "compare/judgement.hpp"

namespace weir::timing {

/// The chance that any interval of a ranking misses its true ratio, at most.
inline constexpr double ranking_risk = 0.01;

struct TimeSeries {
  /// At least one, all above zero.
  std::vector<double> times;
  /// Series of one set took turns: their times of the same place are from the same round.
  std::size_t set = 0;
  /// The share of its time that may be the machine's doing: it waited for a core.
  double queued_share = 0;
};

struct RankingRules {
  double risk = ranking_risk;
  double threshold = 0;
  /// By default the one with the least mean.
  std::optional<std::size_t> reference;
  /// Of all the time, what a CPU quota paused.
  double paused_share = 0;
};

struct Standing {
  /// From 1. A series has the rank of the one before it, unless it is `slower` than the first of
  /// that rank.
  std::size_t rank = 1;
  bool is_reference = false;
  compare::Judgement to_reference;
  /// Whether that is of a usual round, and not of the means.
  bool is_usual = false;
  /// Whether it did not take turns with the reference.
  bool is_apart = false;
  /// Whether both its rank and its ratio have a verdict.
  bool is_settled = true;
};

/// One for each series, in order.
std::vector<Standing> rank_series(std::span<const TimeSeries> all, const RankingRules& rules);

}  // namespace weir::timing
