// Hands each run to its kind's console view.

#include <weir/report.hpp>

#include <algorithm>

#include "report/console/run.hpp"
#include "report/json.hpp"
#include "report/kinds.hpp"
#include "report/one_line.hpp"

namespace weir {
namespace report {
namespace {

std::string listed_metrics(const Run& run) {
  std::string text = one_line(run.name) + '\n';
  for (const auto& [key, value] : run.metrics.values()) {
    text += "  " + one_line(key) + ' ' + json::write(value) + '\n';
  }
  return with_status_and_notes(run, std::move(text));
}

}  // namespace

std::string with_status_and_notes(const Run& run, std::string text) {
  if (run.status != Status::valid) {
    text.insert(std::min(text.find('\n'), text.size()),
                run.status == Status::failed ? "    FAILED" : "    INVALID");
  }
  for (const std::string& note : run.notes) text += one_line(note) + '\n';
  const std::string_view verdict = Node{run.details}["verdict"]["text"].string();
  return verdict.empty() ? text : text + one_line(verdict) + '\n';
}

}  // namespace report

std::string to_console(const Result& result, const ConsoleOptions& options) {
  std::string text;
  const auto end = result.runs.end();
  for (auto first = std::find_if_not(result.runs.begin(), end, report::is_part_of_another);
       first != end;) {
    const report::KnownKind* kind = report::find_kind(first->kind);
    const auto next = std::find_if_not(first + 1, end, [&](const Run& run) {
      return report::is_part_of_another(run) ||
             (kind != nullptr && kind->printed_together && kind->keys.has(run));
    });
    std::string block;
    if (kind != nullptr && kind->console != nullptr) {
      try {
        block = kind->console({{first, next}, result.environment, options});
      } catch (const InputError&) {
        // It lacks what its kind's view needs.
      }
    }
    if (!text.empty()) text += '\n';
    text += block.empty() ? report::listed_metrics(*first) : block;
    first = next;
  }
  return text;
}

}  // namespace weir
