#include "compare/measuring_time.hpp"

#include <algorithm>
#include <cmath>

#include <weir/statistics.hpp>

#include "core/median_of.hpp"

namespace weir::compare {

// Two-stage sampling: a pair has the variance between + within ÷ time, and costs
// overhead + 2 × time. This is where their product is least.
std::optional<Seconds> best_measuring_time(std::span<const PairResult> pairs,
                                           std::span<const double> log_ratios) {
  const double centre = median_of({log_ratios.begin(), log_ratios.end()});
  std::vector<double> squares;
  std::vector<double> noises;
  std::vector<double> measuring_times;
  std::vector<double> overheads;
  for (std::size_t at = 0; at < pairs.size(); ++at) {
    const std::optional<PairResult::Noise>& noise = pairs[at].noise;
    if (!noise) return std::nullopt;
    squares.push_back(std::pow(log_ratios[at] - centre, 2));
    noises.push_back(std::pow(noise->half_difference, 2) * noise->measuring_time.count());
    measuring_times.push_back(noise->measuring_time.count());
    overheads.push_back(std::max((pairs[at].spent - 2 * noise->measuring_time).count(), 0.0));
  }
  const double total = median_of(squares);
  if (total == 0) return std::nullopt;
  const double within = median_of(noises);
  // It is a difference of two estimates, which can come out as zero or less.
  const double least_between = total / 10;
  const double between = std::max(total - within / median_of(measuring_times), least_between);
  return Seconds{std::sqrt(within / between * median_of(overheads) / 2)};
}

}  // namespace weir::compare
