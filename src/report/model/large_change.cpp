#include "report/model/large_change.hpp"

#include <algorithm>

#include "report/kinds.hpp"

namespace weir::report {
namespace {

/// Links and pipelines swing twofold with the cores that they get.
constexpr double usual_noise_of_one_run = 2;

double noise_of(const Measurement& one) {
  const KnownKind* kind = find_kind(one.run->kind);
  const bool knows = kind != nullptr && kind->noise_of_one_run != nullptr;
  return knows ? kind->noise_of_one_run(*one.run) : usual_noise_of_one_run;
}

}  // namespace

bool is_far_above(const Measurement& high, const Measurement& low, std::string_view metric) {
  // One stall sets a tail of round trips.
  if (metric.starts_with("rtt_p9") || metric.starts_with("rtt_max")) return false;
  const double least = std::ranges::min(figures_of(high.repeats, metric).values);
  const double most = std::ranges::max(figures_of(low.repeats, metric).values);
  const auto own_interval = [&](const Measurement& side, double figure) {
    const std::optional<Estimate> all = side.estimate(metric);
    return (all && all->count == 1 ? all->interval : std::nullopt)
        .value_or(Interval{figure, figure});
  };
  return most > 0 && least > std::max(noise_of(high), noise_of(low)) * most &&
         own_interval(high, least).low > own_interval(low, most).high;
}

}  // namespace weir::report
