#include "micro/engine/sampler.hpp"

#include <algorithm>
#include <cmath>

namespace weir::micro {
namespace {

constexpr std::size_t least_samples = 5;
/// Looking seldom keeps the cost down, and the chance of stopping on a lucky interval.
constexpr double review_growth = 1.4;
/// A drift is waited out for this long. After that it is the case's nature, and gets a note.
constexpr Seconds drift_patience{0.25};
constexpr int most_fresh_starts = 6;
/// A loop that the compiler has removed takes no time however long it is.
constexpr double largest_batch = 1e9;
/// From one sample to the next, in case the first iterations are not like the rest.
constexpr double batch_growth = 16;

double in_ns(Seconds time) { return time.count() * 1e9; }

}  // namespace

Seconds wall_limit(const Goal& goal) {
  return goal.min_time ? std::max(5 * *goal.min_time, Seconds{0.1}) + goal.warmup : goal.time_limit;
}

Sampler::Sampler(const Goal& goal, std::optional<Fixed> fixed, std::optional<double> expected_ns)
    : goal_(goal),
      fixed_(fixed),
      sample_ns_(in_ns(goal.sample_time)),
      warming_up_(!fixed || fixed->warmup > 0),
      next_review_ns_(in_ns(goal.min_time.value_or(goal.least_time))) {
  // Touched now, so that no page fault falls between samples.
  samples_.resize(fixed ? std::min<std::uint64_t>(fixed->iterations, max_samples) : max_samples);
  samples_.clear();
  if (expected_ns) resize_batch(*expected_ns, largest_batch);
}

std::uint64_t Sampler::batch() const {
  if (!fixed_) return ending_ ? 0 : batch_;
  const std::uint64_t end = warming_up_ ? fixed_->warmup : fixed_->iterations;
  const std::uint64_t left = end - std::min(end, all_.iterations);
  // A short remainder joins the last sample, as it would be a noisy one by itself.
  return left < batch_ + batch_ / 2 ? left : batch_;
}

bool Sampler::add(const Sample& sample) {
  if (goal_.pulse != nullptr) goal_.pulse->fetch_add(1, std::memory_order_relaxed);
  const bool counts = !warming_up_;
  all_ += sample;
  if (!counts && !sample.preempted) warmup_ += sample;
  if (counts && sample.disturbed) {
    if (samples_.empty() || restarting_) {
      samples_.assign(1, sample);
      counted_ = sample;
      restarting_ = true;
    }
    return true;
  }
  if (restarting_) {
    samples_.clear();
    counted_ = {};
  }
  samples_.push_back(sample);
  counted_ += sample;
  restarting_ = !counts;

  // Once counting, the size changes only if it is far off: it must not follow the noise.
  const double pace = sample.each(sample.wall_ns);
  const double usual_ns = pace_ns() * static_cast<double>(batch_);
  if (!counts || (sample.wall_ns < sample_ns_ / 4 && samples_.size() < 32)) {
    resize_batch(pace, batch_growth);
  } else if (usual_ns < sample_ns_ / 4 || usual_ns > sample_ns_ * 16) {
    resize_batch(pace_ns(), batch_growth);
  }
  if (samples_.size() == max_samples) {
    const std::vector<Sample> joined = join(samples_, 2);
    samples_.assign(joined.begin(), joined.end());
    sample_ns_ = std::max(sample_ns_, usual_ns) * 2;
    resize_batch(pace_ns(), batch_growth);
  }

  if (fixed_) {
    warming_up_ = all_.iterations < fixed_->warmup;
  } else {
    const bool sized =
        sample.wall_ns >= sample_ns_ / 2 || static_cast<double>(sample.iterations) >= largest_batch;
    if (warming_up_ && sized && wall_time() >= goal_.warmup) warming_up_ = false;
    if (counts) review();
    const bool out_of_time =
        all_.wall_ns + pace * static_cast<double>(batch_) > in_ns(wall_limit(goal_)) ||
        all_.iterations > most_iterations;
    if (!ending_ && out_of_time)
      ending_ = met(estimate_time(samples_)).value_or(StopReason::time_limit);
  }
  return counts && !restarting_;
}

void Sampler::resize_batch(double pace_ns, double most_growth) {
  const double most = std::min(static_cast<double>(batch_) * most_growth, largest_batch);
  batch_ = static_cast<std::uint64_t>(
      std::clamp(std::ceil(sample_ns_ / std::max(pace_ns, 1e-6)), 1.0, most));
}

void Sampler::review() {
  const double progress = goal_.min_time ? counted_.real_ns : counted_.wall_ns;
  if (progress < next_review_ns_ || (!goal_.min_time && samples_.size() < least_samples)) return;
  next_review_ns_ = progress * (goal_.min_time ? 1.01 : review_growth);
  const TimeEstimate estimate = estimate_time(samples_);
  ending_ = met(estimate);
  // Still getting faster: caches or predictors had not settled. Slower once may be a change of the
  // clock rate; slower again is the body's doing, and must show.
  const bool may_settle = estimate.drift < 0 || (estimate.drift > 0 && fresh_starts_ == 0);
  if (!ending_ && !goal_.min_time && may_settle && wall_time() < drift_patience &&
      fresh_starts_++ < most_fresh_starts) {
    restarting_ = true;
  } else if (const auto length = ending_ ? std::nullopt : fresh_stretch(estimate);
             length && wall_time() < goal_.time_limit / 2) {
    abandoned_ns_.push_back(estimate.kept.time());
    next_review_ns_ = in_ns(*length);
    restarting_ = true;
  }
}

std::optional<Seconds> Sampler::fresh_stretch(const TimeEstimate& estimate) const {
  // A body that keeps getting slower has no steady stretch to find.
  if (goal_.min_time || !estimate.steady_margin_ns || estimate.drift > 0) return std::nullopt;
  if (counted_.wall_ns < 10 * in_ns(goal_.least_time) ||
      estimate.margin_ns < 2 * *estimate.steady_margin_ns)
    return std::nullopt;
  const double shortfall = *estimate.steady_margin_ns / (goal_.precision * estimate.kept.time());
  if (!(shortfall < 0.7)) return std::nullopt;
  return std::max(Seconds{counted_.wall_ns * 2e-9 * shortfall * shortfall}, 2 * goal_.least_time);
}

double Sampler::warmup_excess(const TimeEstimate& estimate) const {
  const double time = estimate.kept.time() + doubt_ns(estimate);
  const double extra = warmup_.real_ns - time * static_cast<double>(warmup_.iterations);
  return time > 0 ? extra / (time * static_cast<double>(all_.iterations)) : 0;
}

std::optional<StopReason> Sampler::met(const TimeEstimate& estimate) const {
  const double time = estimate.kept.time();
  if (goal_.iterations) return StopReason::iterations;
  if (goal_.min_time) {
    if (time * static_cast<double>(iterations()) >= in_ns(*goal_.min_time))
      return StopReason::min_time;
    return std::nullopt;
  }
  // More samples cannot beat the doubt about the clock's own cost.
  const double enough =
      std::max(goal_.precision * std::abs(time) - doubt_ns(estimate), doubt_ns(estimate) / 4);
  const bool settled = estimate.drift == 0 || wall_time() >= drift_patience;
  if (samples_.size() >= least_samples && estimate.kept.wall_ns >= 0.8 * in_ns(goal_.least_time) &&
      settled && estimate.margin_ns.value_or(INFINITY) <= enough) {
    return StopReason::precision;
  }
  return std::nullopt;
}

}  // namespace weir::micro
