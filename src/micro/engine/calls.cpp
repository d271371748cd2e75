#include "micro/engine/calls.hpp"

#include <algorithm>
#include <cmath>

namespace weir::micro {
namespace {

/// A set-up this long runs at most twice.
constexpr Seconds costly_setup{0.25};
/// While calls are cheap they grow by steps, in case the first iterations are not like the rest.
constexpr double most_call_growth = 200;
/// A step that is only to find the pace takes this share of the call that it leads up to.
constexpr double step_share = 1.0 / 16;
/// A call that cannot be cut into samples lasts this long, so that an interrupt is lost in it.
constexpr Seconds one_batch_time{0.1};
/// Only with this many could the loop have been cut into samples, beside its warm-up.
constexpr std::uint64_t least_iterations = 7;
/// Under this, one more call costs nothing to speak of.
constexpr Seconds cheap_setup{0.001};
/// What a call's warm-up adds to its mean time: enough to be work that must count, or next to none.
constexpr double heavy_beginning = 0.1;
constexpr double even_beginning = 0.02;
/// A call that is not longer than the last by this much would tell nothing new.
constexpr double least_growth = 1.3;
/// A short call mostly misses through a passing disturbance, so another short one is worth a try.
constexpr Seconds short_call{0.1};

}  // namespace

std::uint64_t CallPlanner::next(Seconds now) {
  if (!sampler_) return begin(goal_.iterations.value_or(1), now);
  const Sampler& last = *sampler_;
  if (last.samples().empty()) return 0;
  const TimeEstimate estimate = estimate_time(last.samples());
  // A call that meets the goal before a long warm-up is over becomes part of that.
  const bool is_warm =
      goal_.iterations || goal_.warmup <= goal_.least_time ||
      loop_time_ + (goal_.min_time ? Seconds{} : last.wall_time() / 4) >= goal_.warmup;
  loop_time_ += last.wall_time();
  // Cold caches fade as calls grow. Work that the body does up front does not, and must count.
  const Seconds setup = std::max(now - call_began_ - last.wall_time(), Seconds{});
  const bool began_heavily = last.warmup_excess(estimate) > heavy_beginning && setup < costly_setup;
  if (const auto ending = last.met(estimate); ending && began_heavily) {
    ++heavy_beginnings_;
  } else if (ending && is_warm) {
    ending_ = *ending;
    return 0;
  }
  const bool began_as_it_went_on = is_warm && last.wall_time() >= goal_.least_time &&
                                   estimate.drift == 0 &&
                                   last.warmup_excess(estimate) < even_beginning;
  enough_warmup_ = began_as_it_went_on ? std::optional{warmup_} : std::nullopt;
  if (was_one_batch() && last.wall_time() >= one_batch_time && !goal_.min_time) {
    ending_ = StopReason::one_batch;
    return 0;
  }
  if (setup >= costly_setup && calls_ >= 2 && !goal_.min_time) {
    ending_ = StopReason::costly_setup;
    return 0;
  }

  if (const auto length = last.fresh_stretch(estimate);
      length && now < goal_.time_limit / 2 && setup < *length) {
    abandoned_ns_.push_back(estimate.kept.time());
    return begin(static_cast<std::uint64_t>(std::ceil(length->count() * 1.4e9 / last.pace_ns())),
                 now);
  }

  // A loop as long as the set-up at most doubles the cost, and makes another call unlikely. The
  // first call's one cold iteration may overstate the pace a hundredfold, which that also covers.
  Seconds wanted = wanted_time(estimate);
  if (!goal_.min_time) wanted = std::max(wanted, setup);
  wanted = std::max(wanted, goal_.warmup - loop_time_);
  Seconds left = wall_limit(goal_) - (goal_.min_time ? Seconds{} : now + setup);
  if (calls_ == 1) left = std::max(left, std::min(setup, Seconds{1}));
  // If there would be no time for a longer call after it, this one takes all that is left.
  if (!goal_.min_time && wanted * 3 > left) wanted = left;

  const auto before = static_cast<double>(last.iterations());
  double iterations = std::min(wanted, left).count() * 1e9 / std::max(last.pace_ns(), 1e-6);
  // One cold iteration overstates the pace, and a call that falls short is made again in full.
  const bool pace_is_rough =
      calls_ == 1 && iterations * step_share >= 2 && setup < wanted * step_share;
  if (setup < cheap_setup && (iterations > before * most_call_growth || pace_is_rough)) {
    iterations = std::min(iterations * step_share, before * most_call_growth);
  }
  iterations = std::min(iterations, static_cast<double>(most_iterations));
  const bool time_allows_more = wanted < left && iterations < static_cast<double>(most_iterations);
  if (iterations < before * least_growth && !time_allows_more) return 0;
  return begin(static_cast<std::uint64_t>(std::max(std::ceil(iterations), before + 1)), now);
}

Seconds CallPlanner::wanted_time(const TimeEstimate& estimate) const {
  const Sampler& last = sampler_.value();
  const Seconds pace{last.pace_ns() * 1e-9};
  const double time = std::max(estimate.kept.time(), 1e-6);
  if (goal_.min_time) return *goal_.min_time * 1.1 * (last.pace_ns() / time);
  if (was_one_batch()) return 1.3 * one_batch_time;
  // A quarter of it will be warm-up.
  const Seconds least = std::max(
      {1.5 * goal_.least_time, 4 * goal_.warmup, static_cast<double>(least_iterations) * pace});
  if (last.wall_time() < least * 0.9 || !estimate.margin_ns) return least;
  const double shortfall = *estimate.margin_ns / (goal_.precision * time);
  const double most = last.wall_time() < short_call ? 2.5 : 10;
  return last.wall_time() * std::clamp(1.5 * shortfall * shortfall, 2.0, most);
}

bool CallPlanner::was_one_batch() const {
  const Sampler& last = sampler_.value();
  return last.samples().size() == 1 && asked_ >= least_iterations &&
         last.samples()[0].iterations == asked_ && last.wall_time() >= goal_.least_time;
}

std::uint64_t CallPlanner::begin(std::uint64_t iterations, Seconds now) {
  const std::optional<double> pace = sampler_ ? std::optional{sampler_->pace_ns()} : std::nullopt;
  const bool all_count = goal_.iterations || goal_.min_time || heavy_beginnings_ >= 2;
  warmup_ = all_count ? 0 : std::min(iterations / 4, enough_warmup_.value_or(iterations));
  sampler_.emplace(goal_, Sampler::Fixed{iterations, warmup_}, pace);
  call_began_ = now;
  asked_ = iterations;
  ++calls_;
  return iterations;
}

}  // namespace weir::micro
