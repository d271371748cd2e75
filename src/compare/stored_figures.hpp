/// The independent figures in a stored measurement, and which of its metrics are worth a verdict.
#pragma once

#include <string>
#include <vector>

#include "report/model/measurement.hpp"

namespace weir::compare {

/// As the runs state it, or else by the unit that the key ends in.
Better better_way(const report::Measurement& measurement, std::string_view metric);

/// What the kind of run is about. For an unknown kind, each metric that has a better way.
std::vector<std::string> leading_metrics(const report::Measurement& measurement);

/// One for each process that has a valid run with the metric: the mean of those runs.
std::vector<double> figures_by_process(const report::Measurement& measurement,
                                       std::string_view metric);

/// Google Benchmark lets cases share a name. The second of a process becomes "name #2".
void number_namesakes(std::vector<Run>& runs);

}  // namespace weir::compare
