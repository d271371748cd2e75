// What a sweep prints: its cells beforehand, and its figures afterwards.

#include <weir/sweep.hpp>

#include <algorithm>
#include <array>

#include <fmt/core.h>

#include <weir/summary.hpp>
#include <weir/units.hpp>

#include "core/printable.hpp"
#include "report/command_line.hpp"
#include "report/model/measurement.hpp"
#include "report/text_layout.hpp"
#include "sweep/duration.hpp"

namespace weir {
namespace {

using Row = std::vector<std::string>;

/// Past this, the report is the place to look, and only what went wrong is listed.
constexpr std::size_t max_rows = 200;
constexpr std::size_t max_figures = 4;

struct Headline {
  std::string_view kind;
  std::string_view metric;
  std::string_view label;
};

constexpr std::array<Headline, 10> headlines{{
    {"throughput", "received_bits_per_second", ""},
    {"throughput", "received_packets_per_second", ""},
    {"throughput", "lost_percent", "lost "},
    {"latency", "rtt_p50_ns", "median "},
    {"latency", "rtt_p99_ns", "p99 "},
    {"capacity", "capacity_low_bits_per_second", "at least "},
    {"capacity", "capacity_low_packets_per_second", ""},
    {"micro", "real_time_ns", ""},
    {"micro", "cpu_time_ns", "CPU "},
    {"micro", "items_per_second", "items/s "},
}};

using report::width_of;

/// A row's last cell may run past its column.
std::string align(const std::vector<Row>& rows) {
  constexpr std::size_t widest = 60;
  std::vector<std::size_t> widths;
  for (const Row& row : rows) {
    widths.resize(std::max(widths.size(), row.size()));
    for (std::size_t at = 0; at + 1 < row.size(); ++at) {
      widths[at] = std::max(widths[at], std::min(width_of(row[at]), widest));
    }
  }
  std::string text;
  for (const Row& row : rows) {
    for (std::size_t at = 0; at + 1 < row.size(); ++at) {
      text += printable(row[at]);
      text.append(widths[at] - std::min(widths[at], width_of(row[at])) + 2, ' ');
    }
    text += printable(row.back()) + '\n';
  }
  return text;
}

Row figures_of(const Repeats& repeats) {
  Row row{repeats.runs.front()->name};
  const auto add = [&](std::string_view metric, std::string_view label) {
    const std::optional<Estimate> estimate = report::bounded_estimate(repeats, metric);
    if (!estimate) return;
    const Unit unit = unit_of(metric);
    if (unit == Unit::packet_rate && report::has_unreal_packets(repeats)) {
      row.emplace_back("offloaded batches, not packets");
      return;
    }
    const std::string spread = report::spread_of(*estimate, repeats, unit);
    row.push_back(fmt::format("{}{}{}{}", label, report::format(estimate->mean, unit),
                              spread.empty() ? "" : " ", spread));
  };
  const auto valid = std::ranges::find(repeats.runs, Status::valid, &Run::status);
  if (valid == repeats.runs.end()) return row;
  const Run& run = **valid;
  const bool is_stream = run.kind == "throughput" && !report::counts_packets(run);
  for (const auto& [kind, metric, label] : headlines) {
    if (kind == run.kind && (!is_stream || row.size() == 1)) add(metric, label);
  }
  if (row.size() > 1) return row;
  for (const auto& [metric, value] : run.metrics.values()) {
    if (row.size() <= max_figures) add(metric, metric + ' ');
  }
  return row;
}

/// Marks the row, and returns why.
std::string mark_troubles(Row& row, const Repeats& repeats) {
  std::string reasons;
  for (const Status status : {Status::failed, Status::invalid}) {
    const auto first = std::ranges::find(repeats.runs, status, &Run::status);
    if (first == repeats.runs.end()) continue;
    row.push_back(fmt::format("{} of {} {}", std::ranges::count(repeats.runs, status, &Run::status),
                              repeats.runs.size(),
                              status == Status::failed ? "FAILED" : "INVALID"));
    const std::vector<std::string>& notes = (*first)->notes;
    if (!notes.empty()) reasons += printable(row.front() + ": " + notes.front()) + '\n';
  }
  return reasons;
}

std::string limits_table(const std::vector<LimitCheck>& limits) {
  using Outcome = LimitCheck::Outcome;
  if (limits.empty()) return "";
  std::vector<Row> rows;
  for (const auto& [name, outcome, text] : limits) {
    if (outcome == Outcome::met && limits.size() > max_rows) continue;
    const char* missed = outcome == Outcome::missed ? "MISSED" : "UNCHECKED";
    rows.push_back({outcome == Outcome::met ? "met" : missed, name, text});
  }
  return fmt::format("Limits: {} of {} met\n{}\n",
                     std::ranges::count(limits, Outcome::met, &LimitCheck::outcome), limits.size(),
                     align(rows));
}

std::string footnotes(const std::vector<Run>& runs, const std::vector<Repeats>& groups) {
  std::string text;
  if (groups.size() > max_rows) {
    text += fmt::format("There are {}; the report has them all.\n",
                        report::counted(groups.size(), "measurement"));
  } else if (groups.size() < runs.size()) {
    text += "Figures are means over the valid repeats, with their 95% intervals.\n";
  }
  const auto retried = std::ranges::count_if(
      runs, [](const Run& run) { return run.details.find("discarded_attempts") != nullptr; });
  if (retried > 0) {
    text += fmt::format("Taken again after an invalid attempt: {} of {}.\n", retried,
                        report::counted(runs.size(), "run"));
  }
  return text;
}

}  // namespace

std::string to_console(const SweepResult& sweep) {
  const std::vector<Repeats> groups = group_repeats(sweep.result.runs);
  std::vector<Row> rows;
  std::string troubles;
  for (const Repeats& repeats : groups) {
    Row row = figures_of(repeats);
    const std::string reasons = mark_troubles(row, repeats);
    troubles += reasons;
    if (groups.size() <= max_rows || !reasons.empty()) rows.push_back(std::move(row));
  }
  return fmt::format("{}{}\n{}{}{}Report: {}\n", align(rows), footnotes(sweep.result.runs, groups),
                     troubles, troubles.empty() ? "" : "\n", limits_table(sweep.limits),
                     printable(sweep.report.string()));
}

std::string to_console(const std::vector<SweepCell>& cells) {
  std::vector<Row> rows;
  std::uint64_t runs = 0;
  Seconds time{};
  for (const SweepCell& cell : cells) {
    if (cell.repeats == 0) continue;
    const Run run{.details = {{"command", List(cell.command.begin(), cell.command.end())}}};
    rows.push_back({cell.name, report::counted(cell.repeats, "run"),
                    sweep::format_duration(cell.time), report::command_line(run)});
    runs += cell.repeats;
    time += cell.time;
  }
  return fmt::format("{}{}, {}, about {}\n", align(rows), report::counted(rows.size(), "cell"),
                     report::counted(runs, "run"), sweep::format_duration(time));
}

}  // namespace weir
