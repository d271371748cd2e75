#include "micro/engine/estimate.hpp"

#include <algorithm>
#include <cmath>

#include <weir/statistics.hpp>

#include "core/mean_cost.hpp"

namespace weir::micro {
namespace {

/// Neighbouring samples are alike, so only a few long stretches count as independent.
constexpr std::size_t stretches_for_margin = 6;
constexpr std::size_t stretches_for_drift = 15;
/// The machine's own speed changes by less than this all the time.
constexpr double least_drift = 0.05;
/// A cost that a shorter loop misses may be this share of the whole.
constexpr double telling_error = 0.01;
/// Times closer than this count as alike, since a coarse clock can make most samples equal.
constexpr double least_difference = 0.02;
/// Two humps take this many samples, and lie apart by this many times their spread.
constexpr std::size_t least_for_humps = 20;
constexpr double least_separation = 5;

std::vector<double> times_of(std::span<const Sample> samples) {
  std::vector<double> times(samples.size());
  std::ranges::transform(samples, times.begin(), &Sample::time);
  return times;
}

/// Up to `count`, of about as many iterations each.
std::vector<Sample> stretches_of(std::span<const Sample> samples, std::size_t count) {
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
  return stretches;
}

}  // namespace

Sample sum(std::span<const Sample> samples) {
  Sample total;
  for (const Sample& sample : samples) total += sample;
  return total;
}

std::vector<Sample> join(std::span<const Sample> samples, std::size_t count) {
  std::vector<Sample> joined(std::max<std::size_t>(samples.size() / count, 1));
  for (std::size_t index = 0; index < samples.size(); ++index) {
    joined[std::min(index / count, joined.size() - 1)] += samples[index];
  }
  return joined;
}

std::optional<double> margin_ns(std::span<const Sample> samples) {
  std::vector<CostPart> parts;
  for (const Sample& stretch : stretches_of(samples, stretches_for_margin)) {
    parts.push_back({stretch.real_ns, static_cast<double>(stretch.iterations)});
  }
  return mean_cost(parts, interval_risk).margin;
}

bool is_precise(double time_ns, double margin_ns, double doubt_ns, double precision) {
  return margin_ns <= std::max(precision * std::abs(time_ns) - doubt_ns, doubt_ns / 4);
}

double swing_ns(std::span<const Sample> samples) {
  const double time = sum(samples).time();
  double behind = 0;
  double least = 0;
  double most = 0;
  for (const Sample& sample : samples) {
    behind += sample.real_ns - time * static_cast<double>(sample.iterations);
    least = std::min(least, behind);
    most = std::max(most, behind);
  }
  return most - least;
}

std::uint64_t telling_iterations(std::span<const Sample> samples) {
  const Sample total = sum(samples);
  const double allowed = telling_error * std::abs(total.time()) + doubt_ns(total);
  Sample so_far;
  std::uint64_t telling = 0;
  bool was_off = true;
  for (const Sample& sample : samples) {
    so_far += sample;
    if (was_off) telling = so_far.iterations;
    was_off = std::abs(so_far.time() - total.time()) > allowed;
  }
  return telling;
}

double drift_of(std::span<const Sample> samples) {
  const std::vector<double> all = times_of(stretches_of(samples, stretches_for_drift));
  const std::span times{all};
  const std::size_t third = times.size() / 3;
  if (third < 3) return 0;
  const auto first = mean_interval(times.first(third), 0.99);
  const auto last = mean_interval(times.last(third), 0.99);
  if (!first || !last || (first->low <= last->high && last->low <= first->high)) return 0;
  const double before = mean(times.first(third));
  const double change = before > 0 ? mean(times.last(third)) / before - 1 : 0;
  return std::abs(change) >= least_drift ? change : 0;
}

std::optional<Humps> find_humps(std::span<const Sample> samples) {
  if (samples.size() < least_for_humps) return std::nullopt;
  std::vector<double> sorted = times_of(samples);
  std::ranges::sort(sorted);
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
