/// The estimator of suites and comparisons: a total divided by a total, with nothing left out, so
/// that what is slow once in a while is charged for. A pure function.
#pragma once

#include <optional>
#include <span>

namespace weir {

/// One independent part of a measurement: the time of a stretch and its iterations, the figure of
/// a process and 1, or what the new side of a pair cost and what the old one did.
struct CostPart {
  double cost = 0;
  double base = 1;
};

struct MeanCost {
  double mean = 0;
  /// Half the width of Student's interval; nothing for one part.
  std::optional<double> margin;
};

/// The interval misses with the chance `risk`. Needs a part, and bases that add up to more than 0.
MeanCost mean_cost(std::span<const CostPart> parts, double risk);

}  // namespace weir
