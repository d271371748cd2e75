/// The parts of a pipeline run as they are stored; docs/results.md lists the keys.
#pragma once

#include <vector>

#include <weir/run.hpp>

#include "pipeline/analysis/timeline.hpp"
#include "pipeline/analysis/what_if.hpp"

namespace weir::pipeline {

Metrics overall_figures(const Study& study, const Loads& steady);
List stage_figures(const Study& study, const Loads& steady, const Forecast& forecast);
List channel_figures(const Study& study);
List what_if_figures(const Study& study, const Forecast& forecast);
List timeline_figures(const Study& study, const std::vector<Slice>& slices);

}  // namespace weir::pipeline
