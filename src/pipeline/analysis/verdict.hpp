/// Says what limits a pipeline, why, and what to do about it.
#pragma once

#include <vector>

#include <weir/value.hpp>

#include "pipeline/analysis/timeline.hpp"
#include "pipeline/analysis/what_if.hpp"

namespace weir::pipeline {

Fields verdict(const Study& study, const Loads& steady, const GainForecast& forecast,
               const std::vector<BottleneckPeriod>& periods);

}  // namespace weir::pipeline
