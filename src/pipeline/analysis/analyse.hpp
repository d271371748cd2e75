/// From a recording to a run of kind "pipeline". It is pure, and reads no clock.
#pragma once

#include <weir/run.hpp>

#include "pipeline/recording.hpp"

namespace weir::pipeline {

Run analyse(const Recording& recording);

/// For a source that knows more than the analysis can: makes the run invalid for this reason alone,
/// with no verdict and nothing that follows from one.
void withdraw_verdict(Run& run, std::string reason);

}  // namespace weir::pipeline
