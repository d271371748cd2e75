#include "micro/engine/estimate.hpp"

#include <algorithm>
#include <cmath>

#include <weir/statistics.hpp>

namespace weir::micro {
namespace {

/// Fewer than this cannot tell an outlier from the rest.
constexpr std::size_t least_to_trim = 8;
/// Times closer than this count as alike, since a coarse clock can make most samples equal.
constexpr double least_difference = 0.02;
/// A slow wander shows in an interval over few, long stretches, and hardly in one over many.
constexpr std::size_t long_stretches = 10;
constexpr std::size_t short_stretches = 80;
/// Two humps take this many samples, and lie apart by this many times their spread.
constexpr std::size_t least_for_humps = 20;
constexpr double least_separation = 5;

Sample sum(std::span<const Sample> samples) {
  Sample total;
  for (const Sample& sample : samples) total += sample;
  return total;
}

std::vector<double> times_of(std::span<const Sample> samples) {
  std::vector<double> times(samples.size());
  std::ranges::transform(samples, times.begin(), &Sample::time);
  return times;
}

std::vector<double> sorted_times(std::span<const Sample> samples) {
  std::vector<double> times = times_of(samples);
  std::ranges::sort(times);
  return times;
}

/// Tukey's outer fence, but not too near the median.
std::vector<Sample> within_fence(std::vector<Sample> samples) {
  const std::vector<double> sorted = sorted_times(samples);
  const double upper = percentile(sorted, 75);
  const double fence = std::max(upper + 3 * (upper - percentile(sorted, 25)),
                                median(sorted) + least_difference * std::abs(median(sorted)));
  std::erase_if(samples, [fence](const Sample& sample) { return sample.time() > fence; });
  return samples;
}

std::vector<Sample> without_interrupts(const std::vector<Sample>& samples) {
  const Sample all = sum(samples);
  for (std::size_t count = 1; samples.size() / count >= least_to_trim; count *= 2) {
    std::vector<Sample> kept = within_fence(join(samples, count));
    const Sample total = sum(kept);
    // Interrupts fall into the clock readings too.
    const double exposed = total.each(total.real_ns + total.overhead_ns);
    if (all.time() - total.time() <= interrupt_allowance * exposed) return kept;
  }
  return samples;
}

/// Student's, over up to `count` stretches of about as many iterations each.
std::optional<double> margin_over(std::span<const Sample> samples, std::size_t count) {
  const auto all = static_cast<double>(sum(samples).iterations);
  const double length = all / static_cast<double>(std::min(count, samples.size()));
  std::vector<Sample> stretches;
  double done = 0;
  for (const Sample& sample : samples) {
    const bool is_full = !stretches.empty() &&
                         done >= length * (static_cast<double>(stretches.size()) - 0.001) &&
                         static_cast<double>(stretches.back().iterations) >= length / 2;
    if (stretches.empty() || (is_full && all - done >= length / 2)) stretches.emplace_back();
    stretches.back() += sample;
    done += static_cast<double>(sample.iterations);
  }
  const auto interval = mean_interval(times_of(stretches));
  if (!interval || stretches.size() < 3) return std::nullopt;
  return (interval->high - interval->low) / 2;
}

double drift_of(std::span<const double> times) {
  const std::size_t third = times.size() / 3;
  if (third < 3) return 0;
  const auto first = mean_interval(times.first(third), 0.99);
  const auto last = mean_interval(times.last(third), 0.99);
  if (!first || !last || (first->low <= last->high && last->low <= first->high)) return 0;
  const double before = mean(times.first(third));
  const double change = before > 0 ? mean(times.last(third)) / before - 1 : 0;
  return std::abs(change) >= least_difference ? change : 0;
}

}  // namespace

std::vector<Sample> join(std::span<const Sample> samples, std::size_t count) {
  std::vector<Sample> joined(std::max<std::size_t>(samples.size() / count, 1));
  for (std::size_t index = 0; index < samples.size(); ++index) {
    joined[std::min(index / count, joined.size() - 1)] += samples[index];
  }
  return joined;
}

TimeEstimate estimate_time(std::span<const Sample> samples) {
  TimeEstimate estimate{.mean_of_all_ns = sum(samples).time()};
  std::vector<Sample> alone(samples.begin(), samples.end());
  std::erase_if(alone, [](const Sample& sample) { return sample.preempted; });
  // The longer a sample, the likelier it is to be preempted: leaving out many would favour fast
  // ones.
  if (alone.size() * 4 < samples.size() * 3) {
    alone.assign(samples.begin(), samples.end());
    const Sample all = sum(samples);
    estimate.crowded = all.real_ns - all.cpu_ns > interrupt_allowance * all.real_ns;
  }

  const std::vector<Sample> kept = without_interrupts(alone);
  estimate.kept = sum(kept);
  const std::vector<double> times = times_of(kept);
  estimate.margin_ns = margin_over(kept, long_stretches);
  if (kept.size() >= short_stretches)
    estimate.steady_margin_ns = margin_over(kept, short_stretches);
  estimate.drift = drift_of(times);
  return estimate;
}

std::optional<Humps> find_humps(std::span<const Sample> samples) {
  const std::vector<double> sorted = sorted_times(samples);
  if (sorted.size() < least_for_humps) return std::nullopt;
  // Each hump has at least a tenth of the samples, and is judged by its middle half, so stray
  // samples between or beyond them do not hide it. The split with the best separation counts.
  std::optional<Humps> best;
  double best_separation = least_separation;
  const std::size_t step = std::max<std::size_t>(sorted.size() / 100, 1);
  for (std::size_t split = sorted.size() / 10; split <= sorted.size() * 9 / 10; split += step) {
    const std::span<const double> low = std::span{sorted}.first(split);
    const std::span<const double> high = std::span{sorted}.subspan(split);
    const double spread =
        percentile(low, 90) - percentile(low, 25) + percentile(high, 75) - percentile(high, 10);
    const double distance = median(high) - median(low);
    const double separation = distance / std::max(spread, least_difference * std::abs(median(low)));
    if (separation <= best_separation) continue;
    best_separation = separation;
    best = Humps{median(low), median(high),
                 static_cast<double>(high.size()) / static_cast<double>(sorted.size())};
  }
  return best;
}

}  // namespace weir::micro
