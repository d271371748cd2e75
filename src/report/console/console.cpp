#include <weir/report.hpp>

#include <fmt/core.h>

#include <weir/units.hpp>

#include "compare/kind/comparison.hpp"
#include "core/printable.hpp"
#include "fleet/kind/pairs.hpp"
#include "micro/kind/console.hpp"
#include "report/console/views.hpp"
#include "report/json.hpp"

namespace weir {
namespace report {

std::string link_title(const Run& run) {
  const Fields& parameters = run.parameters;
  const auto is_set = [&](std::string_view key) {
    const Value* value = parameters.find(key);
    return value != nullptr && value->boolean();
  };
  const Value* operation = parameters.find("operation");
  std::string title =
      fmt::format("{}{} {}", parameters.at("transport").text(),
                  operation != nullptr ? " " + operation->text() : "",
                  format_size(static_cast<std::uint64_t>(parameters.at("size").integer())));
  if (const Value* name = parameters.find("interface"); name != nullptr && !name->is_null()) {
    title += " on " + name->text();
  } else if (const Value* device = parameters.find("device")) {
    title += " on " + device->text();
  }
  if (const Value* way = parameters.find("direction");
      way != nullptr && (way->text() == "reverse" || is_set("bidirectional"))) {
    title += ", " + way->text();
  }
  if (const auto streams = parameters.at("streams").integer(); streams > 1) {
    title += fmt::format(", {} streams", streams);
  }
  if (parameters.find("offload") != nullptr)
    title += is_set("offload") ? ", offload" : ", no offload";
  for (const std::string end : {"", "server_"}) {
    const Value* memory = parameters.find(end + "memory");
    if (memory == nullptr || memory->text() == "host") continue;
    title +=
        fmt::format(", {} memory at the {}", memory->text(), end.empty() ? "client" : "server");
    if (const Value* path = parameters.find(end + "gpu_path")) title += " by " + path->text();
  }
  if (is_set("discard")) title += ", payload discarded";
  if (is_set("verify")) title += ", verified";
  if (const auto seconds = run.metrics.number("seconds"))
    title += ", " + to_string(Seconds{*seconds});
  return printable(title);
}

std::string row(std::string_view label, std::string_view text) {
  return fmt::format("  {:<11}{}\n", label, printable(text));
}

std::string count_of(const Run& run, std::string_view key) {
  return format_count(static_cast<std::uint64_t>(run.metrics.values().at(key).integer()));
}

}  // namespace report

namespace {

std::string view_of(const Run& run, const ConsoleOptions& options) {
  if (run.status != Status::failed) {
    if (run.kind == "throughput") return report::throughput_view(run);
    if (run.kind == "capacity") return report::capacity_view(run);
    if (run.kind == "latency") return report::latency_view(run, options);
  }
  std::string text = printable(run.name) + '\n';
  for (const auto& [key, value] : run.metrics.values()) {
    text += fmt::format("  {} {}\n", printable(key), json::write(value));
  }
  return text;
}

}  // namespace

std::string to_console(const Result& result, const ConsoleOptions& options) {
  if (report::is_suite(result.runs)) return report::suite_view(result.runs);
  std::string text;
  for (const Run& run : result.runs) {
    if (run.kind == report::comparison_kind || report::is_pair(run)) continue;
    if (!text.empty()) text += '\n';
    if (run.kind == report::fleet_kind) {
      text += report::fleet_view({&run, result.runs.data() + result.runs.size()});
      continue;
    }
    if (run.kind == "micro") {
      text += report::micro_view(run, {});
      continue;
    }
    if (run.kind == "pipeline" && run.status != Status::failed) {
      text += report::pipeline_view(run);
      continue;
    }
    if (run.kind == "latency") text += report::latency_lists(run, options);
    std::string view = view_of(run, options);
    const bool valid = run.status == Status::valid;
    // On the line with the figures, so that they cannot be copied without it.
    if (!valid)
      view.insert(view.find('\n'), run.status == Status::failed ? "    FAILED" : "    INVALID");
    text += view;
    for (const std::string& note : run.notes) text += printable(note) + '\n';
    if (const Value* verdict = run.details.find("verdict"); verdict != nullptr) {
      text += printable(verdict->fields().at("text").text()) + '\n';
    }
  }
  const std::string compared = report::comparison_view(result);
  return text.empty() || compared.empty() ? text + compared : text + '\n' + compared;
}

}  // namespace weir
