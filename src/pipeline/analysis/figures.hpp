/// The figures of a pipeline run, as they are stored.
#pragma once

#include "pipeline/analysis/timeline.hpp"
#include "pipeline/analysis/what_if.hpp"

namespace weir::pipeline {

/// Sets its metrics, stages, channels, what-ifs and timeline.
void store_figures(Run& run, const Study& study, const Loads& steady, const GainForecast& forecast,
                   const std::vector<TimeSlice>& slices);

}  // namespace weir::pipeline
