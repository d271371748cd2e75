/// The figures that a report opens with.
#pragma once

#include <functional>
#include <string>

#include "report/model/measurement.hpp"

namespace weir::report {

struct Contest {
  std::string title;
  std::string metric;
  Better better = Better::higher;
  /// Adds to the winner's figure, which comes with its value and conditions.
  std::function<void(const Measurement&, Headline::Figure&)> complete;
};

/// A measurement's figure, with its input, basis and subject, and a caution if its interval is wide
/// or runs were left out.
Headline::Figure figure_of(const Measurement& measurement, std::string_view metric);

/// The best valid candidate of each input. An input whose candidates are all invalid says so.
/// If every candidate failed, there is no headline.
void add_headline(Report& report, const Measurements& candidates, const Contest& contest);

}  // namespace weir::report
