/// Bounds on metrics, for acceptance tests.
#pragma once

#include <span>
#include <string>
#include <vector>

#include <weir/sweep.hpp>

#include "sweep/commands.hpp"
#include "sweep/toml.hpp"

namespace weir::sweep {

struct MetricLimit {
  std::string metric;
  /// At least, or at most.
  bool is_least = false;
  double bound = 0;
};

/// From a table of metrics and bounds. `command` is null for a program, whose metrics cannot be
/// known. Throws InputError.
std::vector<MetricLimit> read_limits(const PlanValue& table, bool is_least,
                                     const MeasuringCommand* command);

/// Throws InputError if the command's runs never have the metric.
void require_metric(const MeasuringCommand& command, const std::string& metric,
                    const PlanLine& place);

/// Holds the limits against the mean of the valid repeats of each measurement among a cell's runs.
/// The outcomes are also stored in the runs, with a note for each that was not met.
std::vector<LimitCheck> check_limits(const std::vector<MetricLimit>& limits, std::span<Run> runs);

}  // namespace weir::sweep
