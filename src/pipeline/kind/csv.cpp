// A pipeline in a spreadsheet.

#include "pipeline/kind/views.hpp"

namespace weir::pipeline {
namespace {

/// Numbers become its metrics, and the rest its parameters.
Run row_of_part(const Run& run, const std::string& noun, Node part) {
  const StageKeys& keys = pipeline_kind().stage;
  Run row{
      .kind = run.kind + '_' + noun, .name = run.name, .status = run.status, .repeat = run.repeat};
  for (const auto& [key, value] : part.fields()) {
    if (key == keys.metrics.name || key == keys.functions.name) continue;
    if (Node{value}.number()) {
      row.metrics.set(key, value);
    } else {
      row.parameters[key == keys.name.name ? noun : key] = value;
    }
  }
  for (const auto& [key, value] : keys.metrics.in(part).fields()) {
    if (Node{value}.number()) row.metrics.set(key, value);
  }
  return row;
}

std::vector<Run> rows_of_pipeline(const Run& run) {
  const PipelineKind& keys = pipeline_kind();
  std::vector<Run> rows{run};
  if (const int status = keys.exit_status.of(run).value_or(0); status != 0) {
    rows[0].metrics.set(keys.exit_status, status);
  }
  for (const auto& [list, noun] : {std::pair{&keys.stages, "stage"},
                                   {&keys.channels, "channel"},
                                   {&keys.what_ifs, "what_if"}}) {
    for (const Node part : list->of(run)) rows.push_back(row_of_part(run, noun, part));
  }
  return rows;
}

Node verdict_of_row(const Run& run) {
  return pipeline_kind().has(run) ? pipeline_kind().verdict.of(run) : Node{};
}

}  // namespace

report::CsvForm pipeline_csv() { return {{{"verdict.", verdict_of_row}}, rows_of_pipeline}; }

}  // namespace weir::pipeline
