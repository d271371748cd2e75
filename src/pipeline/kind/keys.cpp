#include "pipeline/kind/keys.hpp"

#include "report/kinds.hpp"

namespace weir::pipeline {

PipelineKind::PipelineKind() : Kind("pipeline") {}

const PipelineKind& pipeline_kind() {
  static const PipelineKind keys;
  return keys;
}

void prepare_for_report_at_exit() {
  shared_details();
  report::known_kinds();
}

}  // namespace weir::pipeline
