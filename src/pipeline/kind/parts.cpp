#include "pipeline/kind/parts.hpp"

#include <fmt/core.h>

#include "core/node.hpp"
#include "report/lookup.hpp"
#include "report/model/quantity.hpp"

namespace weir::report {

std::vector<const Fields*> parts_of(const Run& run, std::string_view list) {
  static const Fields none;
  std::vector<const Fields*> parts;
  for (const Value& value : list_at(run.details, list)) {
    const auto* fields = std::get_if<Fields>(&value.data());
    parts.push_back(fields != nullptr ? fields : &none);
  }
  return parts;
}

std::optional<double> metric_of(const Fields& part, std::string_view key) {
  return number_at(fields_at(part, "metrics"), key);
}

std::vector<std::string_view> names_at(const Fields& fields, std::string_view key) {
  std::vector<std::string_view> names;
  for (const Value& value : list_at(fields, key)) {
    if (const auto* name = std::get_if<std::string>(&value.data())) names.emplace_back(*name);
  }
  return names;
}

std::optional<double> percent_in(const Fields& slice, std::string_view list, std::size_t index) {
  const List& percents = list_at(slice, list);
  return index < percents.size() ? number_in(percents[index]) : std::nullopt;
}

bool is_blamed(const Run& run, const Fields& stage) {
  const std::string_view blamed = text_at(fields_at(run.details, "verdict"), "stage");
  return !blamed.empty() && blamed == text_at(stage, "name");
}

std::string_view limit_words(const Run& run) {
  const std::string_view limit = text_at(fields_at(run.details, "verdict"), "limit");
  return limit == "cpu"       ? "CPU-bound"
         : limit == "waiting" ? "waiting on a device or I/O"
         : limit == "mixed"   ? "partly CPU, partly waiting"
         : limit == "cores"   ? "limited by the cores"
         : limit == "input"   ? "limited by its input"
                              : "";
}

std::string throughput_of(const Fields& figures) {
  if (const auto rate = number_at(figures, "items_per_second")) return format_rate(*rate, "items");
  const auto bytes = number_at(figures, "bytes_per_second");
  return bytes ? format_rate(*bytes, "B") : "";
}

std::string overall_figures(const Run& run) {
  const Metrics& metrics = run.metrics;
  std::vector<std::string> figures{throughput_of(metrics.values())};
  if (const auto factor = metrics.number("real_time_factor")) {
    figures.push_back(fmt::format("{:.{}f}× real time", *factor, *factor < 10 ? 2 : 0));
  }
  if (const auto median = metrics.number("latency_p50_ns")) {
    std::string latency = "latency " + format(*median, Unit::nanoseconds);
    if (const auto tail = metrics.number("latency_p99_ns")) {
      latency += fmt::format(" (p99 {})", format(*tail, Unit::nanoseconds));
    }
    figures.push_back(std::move(latency));
  }
  if (const auto cpu = metrics.number("cpu_percent")) {
    const auto cores = metrics.number("cores");
    figures.push_back(cores ? fmt::format("{:.2f} of {:g} core{} busy", *cpu / 100, *cores,
                                          *cores == 1 ? "" : "s")
                            : fmt::format("{:.2f} cores busy", *cpu / 100));
  }
  if (const auto seconds = metrics.number("seconds")) {
    figures.push_back("over " + format(*seconds, Unit::seconds));
  }
  return join_known(figures);
}

std::vector<Run> parts_as_runs(const Run& run) {
  std::vector<Run> rows;
  for (const auto& [list, noun] :
       {std::pair{"stages", "stage"}, {"channels", "channel"}, {"what_if", "what_if"}}) {
    for (const Fields* part : parts_of(run, list)) {
      Run& row = rows.emplace_back(Run{std::string{"pipeline_"} + noun, run.name, run.status});
      row.repeat = run.repeat;
      for (const auto& [key, value] : *part) {
        if (key == "metrics") continue;
        if (number_in(value)) {
          row.metrics.set(key, value);
        } else {
          row.parameters[key == "name" ? noun : key] = value;
        }
      }
      for (const auto& [key, value] : fields_at(*part, "metrics")) {
        if (number_in(value)) row.metrics.set(key, value);
      }
    }
  }
  return rows;
}

}  // namespace weir::report
