/// What a pipeline's run holds. docs/results.md explains each key.
#pragma once

#include "core/kind.hpp"

namespace weir::pipeline {

struct PipelineKind : Kind {
  PipelineKind() : Kind("pipeline") {}
};

const PipelineKind& pipeline_kind();

}  // namespace weir::pipeline
