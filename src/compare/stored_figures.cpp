#include "compare/stored_figures.hpp"

#include <algorithm>
#include <array>
#include <map>

#include "core/namesakes.hpp"
#include "report/lookup.hpp"

namespace weir::compare {
namespace {

constexpr std::array<std::pair<std::string_view, std::string_view>, 5> leading{
    {{"throughput", "received_bits_per_second"},
     {"latency", "rtt_p50_ns"},
     {"latency", "rtt_p99_ns"},
     {"capacity", "capacity_low_bits_per_second"},
     {"micro", "real_time_ns"}}};

/// In containers every process can have the same id, and Google Benchmark stores none.
std::pair<std::string_view, std::int64_t> process_of(const Run& run) {
  return {report::text_at(run.details, "file"), run.process_id};
}

}  // namespace

Better better_way(const report::Measurement& measurement, std::string_view metric) {
  for (const Run* run : measurement.repeats.runs) {
    if (const Better* way = run->metrics.better().find(metric)) return *way;
  }
  if (metric.ends_with("_per_second")) return Better::higher;
  const Unit unit = unit_of(metric);
  const bool is_cost =
      unit == Unit::nanoseconds || unit == Unit::seconds || metric.ends_with("_per_iteration");
  return is_cost ? Better::lower : Better::neither;
}

std::vector<std::string> leading_metrics(const report::Measurement& measurement) {
  if (measurement.run->kind == "pipeline") {
    // One that runs for a set time shows its speed in its rate alone.
    return {measurement.estimate("items_per_second") ? "items_per_second" : "seconds"};
  }
  std::vector<std::string> keys;
  for (const auto& [kind, key] : leading) {
    if (kind == measurement.run->kind) keys.emplace_back(key);
  }
  if (!keys.empty()) return keys;
  for (const auto& [key, value] : measurement.run->metrics.values()) {
    if (better_way(measurement, key) != Better::neither) keys.push_back(key);
  }
  return keys;
}

Figures figures_of(const report::Measurement& measurement, std::string_view metric) {
  std::map<std::pair<std::string_view, std::int64_t>, std::vector<double>> processes;
  for (const Run* run : measurement.repeats.runs) {
    const auto figure = run->metrics.number(metric);
    if (figure && run->status == Status::valid) processes[process_of(*run)].push_back(*figure);
  }
  if (processes.size() == 1) return {std::move(processes.begin()->second), 1};
  Figures figures{.processes = processes.size()};
  for (const auto& [process, of_process] : processes) figures.values.push_back(mean(of_process));
  return figures;
}

void number_namesakes(std::vector<Run>& runs) {
  std::map<std::tuple<std::string_view, std::int64_t, std::int64_t>, Namesakes> seen;
  for (Run& run : runs) {
    if (run.kind != "micro") continue;
    const auto [file, process] = process_of(run);
    run.name = seen[{file, process, run.repeat}].unique(run.name);
  }
}

}  // namespace weir::compare
