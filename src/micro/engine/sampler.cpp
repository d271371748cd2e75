#include "micro/engine/sampler.hpp"

#include <algorithm>
#include <cmath>
#include <utility>

#include "micro/engine/estimate.hpp"

namespace weir::micro {
namespace {

/// A loop that the compiler has removed takes no time however long it is.
constexpr double largest_batch = 1e9;
/// From one sample to the next, in case the first iterations are not like the rest.
constexpr double batch_growth = 16;
/// Counting makes no sample this many times slower.
constexpr double beyond_counting = 4;

}  // namespace

Sampler::Sampler(const Goal& goal, std::optional<std::uint64_t> total,
                 std::optional<double> expected_ns)
    : goal_(&goal), total_(total), watch_(goal), sample_ns_(Nanoseconds{goal.sample_time}.count()) {
  if (expected_ns) resize_batch(*expected_ns, largest_batch);
  // Touched now, so that no page fault falls between samples.
  samples_.resize(total ? std::min<std::uint64_t>(2 * (*total / batch_) + 1, max_samples)
                        : max_samples);
  samples_.clear();
}

std::uint64_t Sampler::batch() const {
  if (!total_) return is_over_ ? 0 : batch_;
  const std::uint64_t left = *total_ - std::min(*total_, all_.iterations);
  // A short remainder joins the last sample, as it would be a noisy one by itself.
  return left < batch_ + batch_ / 2 ? left : batch_;
}

bool Sampler::add(const Sample& sample) {
  if (goal_->on_sample) goal_->on_sample();
  all_ += sample;
  const bool was_warm = !warming_up_;
  const bool counts =
      was_warm && (!sample.disturbed || (!samples_.empty() && holds_rare_cost(sample, counted_)));
  if (counts || has_stand_in_ || samples_.empty()) {
    const bool stand_in_counts =
        counts && total_ && has_stand_in_ && holds_rare_cost(counted_, sample);
    if (std::exchange(has_stand_in_, !counts) && !stand_in_counts) {
      samples_.clear();
      counted_ = {};
    }
    keep(sample);
  }
  if (!total_) decide_on(sample);
  return was_warm;
}

bool Sampler::holds_rare_cost(const Sample& sample, const Sample& usual) const {
  return sample.real_ns >
         beyond_counting *
             std::max(usual.time() * static_cast<double>(sample.iterations), sample_ns_);
}

void Sampler::keep(const Sample& sample) {
  samples_.push_back(sample);
  counted_ += sample;
  if (sample.disturbed && !warming_up_) return;

  // Once counting, the size changes only if it is far off: it must not follow the noise.
  const double usual_ns = pace_ns() * static_cast<double>(batch_);
  if (warming_up_ || (sample.wall_ns < sample_ns_ / 4 && samples_.size() < 32)) {
    resize_batch(sample.each(sample.wall_ns), batch_growth);
  } else if (usual_ns < sample_ns_ / 4 || usual_ns > sample_ns_ * 16) {
    resize_batch(pace_ns(), batch_growth);
  }
  if (samples_.size() >= max_samples) {
    const std::vector<Sample> joined = join(samples_, 2);
    samples_.assign(joined.begin(), joined.end());
    sample_ns_ = std::max(sample_ns_, usual_ns) * 2;
    resize_batch(pace_ns(), batch_growth);
  }
}

void Sampler::resize_batch(double pace_ns, double most_growth) {
  const double most = std::min(static_cast<double>(batch_) * most_growth, largest_batch);
  batch_ = static_cast<std::uint64_t>(
      std::clamp(std::ceil(sample_ns_ / std::max(pace_ns, 1e-6)), 1.0, most));
}

void Sampler::decide_on(const Sample& sample) {
  if (all_.iterations > most_iterations) {
    is_over_ = true;
  } else if (warming_up_) {
    const bool sized =
        sample.wall_ns >= sample_ns_ / 2 || static_cast<double>(sample.iterations) >= largest_batch;
    warming_up_ = !sized || wall_time() < goal_->warmup;
    is_over_ = !warming_up_ && goal_->time_limit && !goal_->min_time &&
               2 * Nanoseconds{sample.wall_ns} > goal_->most_time();
    warmup_ = wall_time() - Nanoseconds{is_over_ ? sample.wall_ns : 0};
  } else if (!has_stand_in_ && watch_.progress(counted_) >= 1) {
    is_over_ = !watch_.lengthen(samples_, warmup_, warmup_);
  }
}

}  // namespace weir::micro
