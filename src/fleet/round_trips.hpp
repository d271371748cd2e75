/// The round trips of all a fleet's pairs, as one histogram.
#pragma once

#include <cmath>
#include <cstdint>
#include <map>

#include <weir/run.hpp>

namespace weir::fleet {

class MergedRoundTrips {
 public:
  void add(const Distribution& round_trips);
  /// Sets the summary's percentiles and its distribution, if anything was added.
  void put_into(Run& summary) const;

 private:
  /// Each host counts in ticks of its own clock. Histograms of nearly one scale are merged as they
  /// are, which is much faster than converting each.
  std::map<std::int64_t, Distribution> by_scale_;
  double sum_ns_ = 0;
  double min_ns_ = INFINITY;
  double max_ns_ = 0;
};

}  // namespace weir::fleet
