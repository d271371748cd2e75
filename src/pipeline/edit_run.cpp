#include "pipeline/edit_run.hpp"

#include "report/lookup.hpp"

namespace weir::pipeline {

void edit_list(Run& run, std::string_view list,
               const std::function<bool(Fields&, std::size_t)>& edit) {
  if (run.details.find(list) == nullptr) return;
  List kept;
  std::size_t position = 0;
  for (const Value& value : run.details.at(list).list()) {
    Fields fields = value.fields();
    if (edit(fields, position++)) kept.emplace_back(std::move(fields));
  }
  run.details[list] = std::move(kept);
}

std::string verdict_text(const Run& run, std::string_view key) {
  return std::string{report::text_at(report::fields_at(run.details, "verdict"), key)};
}

void set_repair(Run& run, std::string repair) {
  Fields verdict = run.details.at("verdict").fields();
  verdict["repair"] = std::move(repair);
  run.details["verdict"] = std::move(verdict);
}

void withdraw_verdict(Run& run, std::string reason) {
  Fields kept;
  for (const auto& [key, value] : run.details) {
    if (key != "verdict" && key != "what_if" && key != "timeline") kept[key] = value;
  }
  run.details = std::move(kept);
  run.notes.clear();
  invalidate(run, std::move(reason));
}

}  // namespace weir::pipeline
