/// What limited a throughput run.
#pragma once

#include "link/analysis/conditions.hpp"
#include "link/analysis/drops.hpp"

namespace weir::link {

/// A thread this busy has no reserve worth the name.
inline constexpr double saturated_percent = 85;

/// The receiving, which took `window`, was slower than the sending, and the receiver does not
/// explain that.
bool lagged(const FlowTotals& totals, Seconds window);

struct FlowEvidence {
  const Plan& plan;
  const Flow& flow;
  const FlowTotals& totals;
  /// Empty for a stream.
  std::span<const Cause> causes;
  Seconds window;
  std::span<const Outage> outages;
  /// Those that are equally long.
  std::span<const Progress> slices;
  /// Whether a paced flow reached its rate.
  bool held_rate;
  bool is_in_memory;

  [[nodiscard]] BitRate rate_over(Seconds time) const {
    return {8 * static_cast<double>(totals.received.bytes) / time.count()};
  }
};

LinkVerdict find_limit(const FlowEvidence& seen);
/// Where most of the lost datagrams died, and whose doing that was. Some must have been lost.
LinkVerdict limit_of_loss(const Plan& plan, const FlowTotals& totals,
                          std::span<const Cause> causes);

}  // namespace weir::link
