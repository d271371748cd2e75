#include "core/mean_cost.hpp"

#include <vector>

#include <weir/statistics.hpp>

namespace weir {

MeanCost mean_cost(std::span<const CostPart> parts, double risk) {
  CostPart total{.base = 0};
  for (const CostPart& part : parts) total = {total.cost + part.cost, total.base + part.base};
  MeanCost estimate{.mean = total.cost / total.base};

  // The usual error of a ratio estimate: that of what it leaves unexplained in each part.
  const double usual_base = total.base / static_cast<double>(parts.size());
  std::vector<double> residuals;
  residuals.reserve(parts.size());
  for (const CostPart& part : parts) {
    residuals.push_back((part.cost - estimate.mean * part.base) / usual_base);
  }
  if (const auto interval = mean_interval(residuals, 1 - risk)) {
    estimate.margin = (interval->high - interval->low) / 2;
  }
  return estimate;
}

}  // namespace weir
