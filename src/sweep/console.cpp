// What a sweep prints: its cells beforehand, and its figures afterwards.

#include <weir/sweep.hpp>

#include <algorithm>

#include <fmt/format.h>

#include "core/printable.hpp"
#include "report/command_line.hpp"
#include "report/console/table.hpp"
#include "report/kinds.hpp"
#include "report/model/tables.hpp"
#include "report/planned_runs.hpp"
#include "sweep/schedule.hpp"

namespace weir {
namespace {

using report::Measurement;
using report::Measurements;
using report::Table;

/// Past this, the report is the place to look, and only what went wrong is listed.
constexpr std::size_t max_rows = 200;
constexpr std::size_t max_figures = 4;

/// Those that the kind names; or else the metrics that it leads with, or its first.
std::vector<report::FigureColumn> summary_columns(const Measurements& group) {
  const Measurement& best = **std::ranges::min_element(group, {}, &Measurement::status);
  const report::KnownKind* kind = report::find_kind(best.run->kind);
  if (kind != nullptr && kind->summary != nullptr) return kind->summary();
  std::vector<std::string> metrics;
  for (const Measurement* one : group) {
    std::vector<std::string> own;
    for (const auto& [metric, value] : one->run->metrics.values()) own.push_back(metric);
    if (kind != nullptr) own = one->leading_metrics();
    for (std::string& metric : own) {
      if (metrics.size() == max_figures) break;
      if (std::ranges::count(metrics, metric) == 0) metrics.push_back(std::move(metric));
    }
  }
  std::vector<report::FigureColumn> columns;
  columns.reserve(metrics.size());
  for (const std::string& metric : metrics) columns.emplace_back(metric, metric);
  return columns;
}

/// Adds to `reasons` why runs are not valid.
std::string summary_table(const Measurements& group, std::string& reasons) {
  std::vector<report::FigureColumn> columns = summary_columns(group);
  columns.push_back(report::runs_column());
  Table table = report::tabulate(group, columns, report::Notes::left_out);
  for (std::size_t at = 0; at < group.size(); ++at) {
    const std::vector<const Run*>& runs = group[at]->repeats.runs;
    std::vector<std::string> marks;
    for (const Status status : {Status::failed, Status::invalid}) {
      const auto first = std::ranges::find(runs, status, &Run::status);
      if (first == runs.end()) continue;
      marks.push_back(
          fmt::format("{} of {} {}", group[at]->count(status), runs.size(), to_string(status)));
      const std::vector<std::string>& notes = (*first)->notes;
      if (!notes.empty()) reasons += printable(group[at]->name + ": " + notes.front()) + '\n';
    }
    table.rows[at].mark = join_known(marks);
  }
  return report::console_table(table) + '\n';
}

std::string limits_table(const std::vector<LimitCheck>& limits) {
  using enum LimitCheck::Outcome;
  if (limits.empty()) return "";
  Table table{fmt::format("Limits: {} of {} met",
                          std::ranges::count(limits, met, &LimitCheck::outcome), limits.size()),
              {{}, {}, {}}};
  for (const auto& [name, outcome, text] : limits) {
    if (outcome == met && limits.size() > max_rows) continue;
    const char* trouble = outcome == missed ? "MISSED" : "UNCHECKED";
    table.rows.push_back({{{outcome == met ? "met" : trouble}, {name}, {text}}});
  }
  return (table.rows.empty() ? table.title + '\n' : report::console_table(table)) + '\n';
}

}  // namespace

std::string to_console(const SweepResult& sweep) {
  const std::vector<Measurement> measurements = report::measurements_of(sweep.result.runs);
  Measurements all;
  for (const Measurement& one : measurements) all.push_back(&one);
  const Measurements shown = report::select(all, [&](const Measurement& one) {
    return all.size() <= max_rows || one.count(Status::valid) < one.repeats.runs.size();
  });
  // Each of a plan's programs has metrics of its own.
  const auto table_of = [](const Measurement& one) {
    const bool is_known = report::find_kind(one.run->kind) != nullptr;
    return fmt::format("{} {}", one.run->kind, is_known ? "" : report::planned_section(*one.run));
  };
  std::string text;
  std::string reasons;
  for (const auto& [key, group] : report::group_by(shown, table_of)) {
    text += summary_table(group, reasons);
  }
  std::string footnotes;
  if (all.size() > max_rows) {
    footnotes = fmt::format("There are {}; the report has them all.\n",
                            report::counted(all.size(), "measurement"));
  } else if (text.find("±") != std::string::npos || all.size() < sweep.result.runs.size()) {
    footnotes = report::paragraph(report::interval_key);
  }
  footnotes += report::paragraph(report::retries_of(all));
  for (const std::string& part : {footnotes, reasons}) text += part.empty() ? "" : part + '\n';
  return fmt::format("{}{}Report: {}\n", text, limits_table(sweep.limits),
                     printable(sweep.report.string()));
}

std::string to_console(const std::vector<SweepCell>& cells) {
  Table table{.columns = {{}, {}, {}, {"", Table::Content::command}}};
  std::uint64_t runs = 0;
  Seconds time{};
  for (const SweepCell& cell : cells) {
    if (cell.repeats == 0) continue;
    table.rows.push_back({{{cell.name},
                           {report::counted(cell.repeats, "run")},
                           {sweep::format_duration(cell.time)},
                           {report::shell_line(cell.command)}}});
    runs += cell.repeats;
    time += cell.time;
  }
  return fmt::format("{}{}, {}, about {}\n", report::console_table(table),
                     report::counted(table.rows.size(), "cell"), report::counted(runs, "run"),
                     sweep::format_duration(time));
}

}  // namespace weir
