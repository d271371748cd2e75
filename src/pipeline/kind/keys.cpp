#include "pipeline/kind/keys.hpp"

namespace weir::pipeline {

const PipelineKind& pipeline_kind() {
  static const PipelineKind keys;
  return keys;
}

}  // namespace weir::pipeline
