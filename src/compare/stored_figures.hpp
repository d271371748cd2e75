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

/// Of the valid runs that have a metric.
struct Figures {
  /// The mean of each process's runs; of a lone process, the runs themselves.
  std::vector<double> values;
  std::size_t processes = 0;
};

Figures figures_of(const report::Measurement& measurement, std::string_view metric);

/// Google Benchmark lets cases share a name. The second of a process becomes "name #2".
void number_namesakes(std::vector<Run>& runs);

}  // namespace weir::compare
