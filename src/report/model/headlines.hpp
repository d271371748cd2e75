/// The figures that a report opens with.
#pragma once

#include <functional>
#include <string>

#include "report/model/measurement.hpp"

namespace weir::report {

/// Adds to the best measurement's figure, which comes with its value and conditions.
using FigureFinish = std::function<void(const Measurement&, Headline::Figure&)>;

/// A measurement's figure, with its input, basis and subject, and a caution if its interval is wide
/// or runs were left out.
Headline::Figure figure_of(const Measurement& measurement, std::string_view metric);

/// The best valid candidate of each input. An input whose candidates are all invalid says so.
/// If every candidate failed, there is no headline.
void add_headline(Report& report, std::string title, const Measurements& candidates,
                  const MetricKey& metric, const FigureFinish& finish);

}  // namespace weir::report
