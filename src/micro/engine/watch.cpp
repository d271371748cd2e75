#include "micro/engine/watch.hpp"

#include <algorithm>
#include <cmath>

#include "micro/engine/estimate.hpp"

namespace weir::micro {
namespace {

/// A rare cost is in a loop a whole number of times. One more or less may be this share of it.
constexpr double swing_share = 0.03;
/// Fewer show no spread.
constexpr double least_iterations = 2;

}  // namespace

Seconds wall_limit(Seconds timed) { return std::max(5 * timed, watch_time); }

Watch::Watch(const Goal& goal)
    : goal_(&goal),
      timed_(goal.min_time.value_or(goal.watch)),
      wall_(goal.min_time ? wall_limit(timed_) : std::min(wall_limit(timed_), goal.most_time())) {}

double Watch::progress(const Sample& total) const {
  const auto iterations = static_cast<double>(total.iterations);
  if (goal_->visit_iterations) return iterations / static_cast<double>(*goal_->visit_iterations);
  const Nanoseconds wall{total.wall_ns};
  const double share = std::max(Nanoseconds{total.real_ns} / timed_, wall / wall_);
  const bool one_will_do = goal_->min_time || wall * (least_iterations + 1) > goal_->most_time();
  return one_will_do ? share : std::min(share, iterations / least_iterations);
}

bool Watch::lengthen(std::span<const Sample> samples, Seconds in_loops, Seconds in_all) {
  if (goal_->visit_iterations || goal_->min_time) return false;
  const Sample total = sum(samples);
  // Once only: a rhythm has shown its size by now, and noise or a drift would never be done.
  const bool may_have_rhythm = !has_followed_a_swing_ && Nanoseconds{total.time()} < goal_->watch;
  const double swing = swing_ns(samples) / std::max(total.real_ns, total.overhead_ns);
  if (may_have_rhythm && lengthen_by(swing / swing_share, total, goal_->most_time() - in_loops)) {
    return has_followed_a_swing_ = true;
  }
  if (goal_->has_visits || (goal_->is_quick && !goal_->precision)) return false;
  const std::optional<double> missed_by = shortfall(samples);
  return missed_by &&
         lengthen_by(std::max(*missed_by * *missed_by, 2.0), total, goal_->usual_time() - in_all);
}

bool Watch::lengthen_by(double growth, const Sample& total, Seconds wall) {
  const Nanoseconds so_far{total.wall_ns};
  if (!(growth >= least_growth) || wall < least_growth * so_far) return false;
  timed_ = growth * Nanoseconds{std::max(total.real_ns, total.overhead_ns)};
  wall_ = std::min<Seconds>(wall, 2 * growth * so_far);
  return true;
}

/// How many times too wide the interval is; nothing if it is not, or if there is none.
std::optional<double> Watch::shortfall(std::span<const Sample> samples) const {
  const Sample total = sum(samples);
  const std::optional<double> margin = margin_ns(samples);
  const double precision = goal_->wanted_precision();
  if (!margin || is_precise(total.time(), *margin, doubt_ns(total), precision)) return std::nullopt;
  return *margin / (precision * std::abs(total.time()));
}

StopReason Watch::ending(std::span<const Sample> samples) const {
  if (goal_->iterations || goal_->visit_iterations) return StopReason::iterations;
  if (goal_->min_time) {
    const bool has_it = Nanoseconds{sum(samples).real_ns} >= timed_;
    return has_it ? StopReason::min_time : StopReason::time_limit;
  }
  if (margin_ns(samples))
    return shortfall(samples) ? StopReason::time_limit : StopReason::precision;
  const bool is_one_batch = samples.size() == 1 && samples[0].iterations > 1;
  return is_one_batch ? StopReason::one_batch : StopReason::time_limit;
}

}  // namespace weir::micro
