#include "report/console/views.hpp"

#include <fmt/core.h>

#include <weir/units.hpp>

#include "core/printable.hpp"

namespace weir::report {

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

}  // namespace weir::report
