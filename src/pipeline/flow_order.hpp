/// Threads name their stages in whatever order they start; a report lists them as items flow.
#pragma once

#include "pipeline/recording.hpp"

namespace weir::pipeline {

/// Puts each stage after those that feed it. Stages keep their order where that allows, and a cycle
/// begins with its earliest.
void sort_by_flow(Recording& recording);

}  // namespace weir::pipeline
