#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>

#include "watch/analysis/prospects.hpp"

namespace weir::watch {
namespace {

/// A phase lasts for this share of the run at least.
constexpr double shortest_phase = 0.06;
/// Neighbours differ by this much: in the share of the path that changes hands, or of the cores.
constexpr double least_difference = 0.4;

Period mean_of(std::span<const Period> slices) {
  Period mean{slices.front().start};
  double known = 0;
  for (const Period& slice : slices) {
    mean.seconds += slice.seconds;
    known += slice.path.empty() ? 0 : 1;
  }
  for (const Period& slice : slices) {
    mean.cores.resize(std::max(mean.cores.size(), slice.cores.size()));
    mean.path.resize(mean.cores.size());
    for (std::size_t job = 0; job < slice.path.size(); ++job) {
      mean.cores[job] += slice.cores[job] / known;
      mean.path[job] += slice.path[job] / known;
    }
  }
  return mean;
}

double difference_of(const Period& one, const Period& other, int cores) {
  if (one.path.empty() || other.path.empty()) return 0;
  double moved = 0;
  for (std::size_t job = 0; job < one.path.size(); ++job)
    moved += std::abs(one.path[job] - other.path[job]) / 2;
  const double busy = std::accumulate(one.cores.begin(), one.cores.end(), 0.0);
  const double other_busy = std::accumulate(other.cores.begin(), other.cores.end(), 0.0);
  const double most = std::clamp(std::max(busy, other_busy), 1.0, static_cast<double>(cores));
  return std::max(moved, std::abs(busy - other_busy) / most);
}

}  // namespace

// It joins the two neighbours that are most alike, until all are long enough and differ enough.
std::vector<Period> find_phases(const std::vector<Period>& timeline, int cores) {
  struct Phase {
    std::span<const Period> slices;
    Period mean;
  };
  std::vector<Phase> phases;
  for (const Period& slice : timeline) phases.push_back({{&slice, 1}, slice});
  const double fewest = shortest_phase * static_cast<double>(timeline.size());
  for (;;) {
    std::optional<std::size_t> best;
    double least = HUGE_VAL;
    for (std::size_t at = 0; at + 1 < phases.size(); ++at) {
      const auto shorter =
          static_cast<double>(std::min(phases[at].slices.size(), phases[at + 1].slices.size()));
      const double difference = difference_of(phases[at].mean, phases[at + 1].mean, cores);
      if ((shorter >= fewest && difference >= least_difference) || difference * shorter >= least)
        continue;
      least = difference * shorter;
      best = at;
    }
    if (!best) break;
    Phase& first = phases[*best];
    first.slices = {first.slices.data(), first.slices.size() + phases[*best + 1].slices.size()};
    first.mean = mean_of(first.slices);
    phases.erase(phases.begin() + static_cast<std::ptrdiff_t>(*best) + 1);
  }
  std::vector<Period> means;
  for (const Phase& phase : phases) means.push_back(phase.mean);
  return means;
}

}  // namespace weir::watch
