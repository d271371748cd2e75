#include "fleet/round_trips.hpp"

#include <algorithm>

#include "fleet/kind/keys.hpp"

namespace weir::fleet {
namespace {

/// A fifth of a histogram's own error.
constexpr double scale_step = 1e-4;
/// The merged histogram counts hundredths of a nanosecond, so that converting adds no rounding.
constexpr double merged_scale = 0.01;

}  // namespace

void MergedRoundTrips::add(const Distribution& round_trips) {
  const auto& [histogram, scale] = round_trips;
  if (histogram.count() == 0 || !(scale > 0)) return;
  Distribution& merged = by_scale_[std::llround(std::log(scale) / scale_step)];
  if (merged.histogram.count() == 0) merged.scale = scale;
  merged.histogram.merge(histogram);
  sum_ns_ += histogram.mean() * static_cast<double>(histogram.count()) * scale;
  min_ns_ = std::min(min_ns_, static_cast<double>(histogram.min()) * scale);
  max_ns_ = std::max(max_ns_, static_cast<double>(histogram.max()) * scale);
}

void MergedRoundTrips::put_into(Run& summary) const {
  if (by_scale_.empty()) return;
  Histogram all;
  for (const auto& [step, part] : by_scale_) {
    for (const auto& [value, count] : part.histogram.buckets()) {
      const double time = std::clamp(static_cast<double>(value) * part.scale, min_ns_, max_ns_);
      all.record(std::llround(time / merged_scale), count);
    }
  }
  const auto set = [&](const Metric<double>& key, double time) {
    key.set(summary, std::round(time * 1000) / 1000);
  };
  const link::RoundTripMetrics& keys = fleet_kind().rtt;
  for (const link::RankMetric* key : keys.ranks) {
    const double time = static_cast<double>(all.percentile(key->rank.percent)) * merged_scale;
    set(*key, key == &keys.min   ? min_ns_
              : key == &keys.max ? max_ns_
                                 : std::clamp(time, min_ns_, max_ns_));
  }
  set(keys.mean, sum_ns_ / static_cast<double>(all.count()));
  summary.distributions[keys.samples_key] = {std::move(all), merged_scale};
}

}  // namespace weir::fleet
