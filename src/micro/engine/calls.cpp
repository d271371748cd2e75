#include "micro/engine/calls.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

namespace weir::micro {
namespace {

/// A call aims past the length, since one that falls short is made again in full.
constexpr double overshoot = 1.12;
/// The watch is that much longer than it has to be.
constexpr double near_enough = 0.93;
/// A call that is only to find the pace, or to warm up, has this share of the length.
constexpr double step_share = 1.0 / 16;
/// While calls are cheap they grow by steps, in case the first iterations are not like the rest.
constexpr double most_step_growth = 200;
/// Beside a costly set-up a loop is made no longer than this, just to spare another call.
constexpr Seconds longest_guess{1};

}  // namespace

std::uint64_t CallPlanner::next(Seconds now) {
  const Goal& goal = *goal_;
  if (!sampler_) {
    if (goal.iterations) return begin(static_cast<double>(*goal.iterations), now);
    return begin(static_cast<double>(goal.visit_iterations.value_or(0)) * step_share, now);
  }
  const Sampler& last = *sampler_;
  if (last.samples().empty()) return 0;
  const Seconds before = std::exchange(loops_, loops_ + last.wall_time());
  if (goal.in_step) now = loops_;
  setup_ = std::max(now - call_began_ - last.wall_time(), Seconds{});
  if (calls_ == 1) first_call_ = now;
  if (goal.iterations || last.iterations() >= most_iterations) return 0;

  // A first call is cold, and may build what the others only use.
  const bool is_warm =
      goal.warmup > Goal{}.warmup ? before >= goal.warmup : calls_ > 1 || goal.min_time.has_value();
  const Sample& counted = last.counted();
  // Samples that counting has disturbed are not in `counted`.
  const double share = counted.each(static_cast<double>(last.iterations()));
  const bool is_long_enough = goal.min_time ? watch_.progress(counted) >= 1
                                            : watch_.progress(counted) * share >= near_enough;
  if (is_long_enough && is_warm && !watch_.lengthen(last.samples(), loops_, now + setup_)) return 0;
  if (goal.warmup > std::max(loops_, Goal{}.warmup) && calls_ > 1) {
    return begin(overshoot * (goal.warmup - loops_) / Nanoseconds{last.pace_ns()}, now);
  }
  if (goal.visit_iterations) return begin(static_cast<double>(*goal.visit_iterations), now);
  const double count = longer_count(watch_.progress(counted));
  if (!goal.time_limit || goal.min_time) return begin(count, now);
  const double most = (*goal.time_limit - loops_) / Nanoseconds{last.pace_ns()};
  const bool is_worth_it =
      most > std::min(count, least_growth * static_cast<double>(last.iterations()));
  return is_worth_it || calls_ == 1 ? begin(std::min(count, most), now) : 0;
}

double CallPlanner::longer_count(double progress) const {
  const Sampler& last = sampler_.value();
  const auto done = static_cast<double>(last.counted().iterations);
  const double count = done / std::max(progress, 1e-12);
  const Seconds length = Nanoseconds{count * last.pace_ns()};
  const Seconds pace = Nanoseconds{last.pace_ns()};
  // One cold iteration may overstate the pace a hundredfold. If a call is dear, the next errs on
  // the long side: a loop as long as the set-up at most doubles the cost.
  if (setup_ > length * step_share) {
    const bool is_guess = calls_ == 1 && !goal_->time_limit;
    return std::max(count * overshoot, is_guess ? std::min(setup_, longest_guess) / pace : 0);
  }
  if (progress < step_share / 2) return std::min(count * step_share, done * most_step_growth);
  return std::max(count, std::floor(count * overshoot));
}

std::uint64_t CallPlanner::begin(double iterations, Seconds now) {
  const std::uint64_t count = goal_->iterations.value_or(static_cast<std::uint64_t>(
      std::clamp(std::ceil(iterations), 1.0, static_cast<double>(most_iterations))));
  const std::optional<double> pace = sampler_ ? std::optional{sampler_->pace_ns()} : std::nullopt;
  sampler_.emplace(*goal_, count, pace);
  call_began_ = goal_->in_step ? loops_ : now;
  ++calls_;
  return count;
}

StopReason CallPlanner::ending() const {
  const StopReason reason = watch_.ending(sampler_.value().samples());
  const bool is_setups_fault =
      reason == StopReason::time_limit && !goal_->min_time && setup_ >= costly_setup;
  return is_setups_fault ? StopReason::costly_setup : reason;
}

}  // namespace weir::micro
