/// From a recording to a run of kind "pipeline". It is pure, and reads no clock.
/// docs/results.md describes what it stores.
#pragma once

#include <weir/run.hpp>

#include "pipeline/recording.hpp"

namespace weir::pipeline {

Run analyse(const Recording& recording);

}  // namespace weir::pipeline
