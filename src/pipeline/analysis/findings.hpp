/// What the analysis stores in a run.
#pragma once

#include "pipeline/analysis/timeline.hpp"
#include "pipeline/analysis/what_if.hpp"

namespace weir::pipeline {

/// Sets its metrics, stages, channels, what-ifs and timeline.
void store_figures(Run& run, const Study& study, const Loads& steady, const GainForecast& forecast,
                   const std::vector<TimeSlice>& slices);

/// What limits the pipeline, why, and what to do about it.
Fields verdict(const Study& study, const Loads& steady, const GainForecast& forecast,
               const std::vector<BottleneckPeriod>& periods);

}  // namespace weir::pipeline
