/// The run that stands for a whole fleet: its figures and its hosts.
#pragma once

#include <cmath>
#include <map>

#include "fleet/verdict/cell_scores.hpp"

namespace weir::fleet {

/// From the summary's parameters and hosts.
verdict::Conditions conditions_of(const Run& summary);

/// Gives a summary that has its hosts and parameters the figures, the verdict and the status.
void conclude(Run& summary, const verdict::CellScores& scores);

/// Of a host's environment and the interface that is measured. What it does not tell is left out.
Fields facts_of(const Fields& environment, std::string_view interface);

/// `hosts` have a `name` and those facts. There is one for each value that is not the usual one.
List differences_among(const List& hosts);

/// The round trips of all a fleet's pairs, as one histogram.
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
