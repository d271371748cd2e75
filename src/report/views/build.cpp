// Hands each kind of run to its view, and puts the report together.

#include <algorithm>

#include <fmt/format.h>

#include <weir/units.hpp>

#include "core/node.hpp"
#include "report/command_line.hpp"
#include "report/kinds.hpp"
#include "report/model/system.hpp"
#include "report/planned_runs.hpp"
#include "report/views/views.hpp"

namespace weir::report {
namespace {

void add_commands(Report& report, const Measurements& all) {
  Table table{.columns = {{"Measurement"}, {"Command", Table::Content::command}}};
  for (const Measurement* one : all) {
    if (std::string line = rerun_command(*one->run); !line.empty()) {
      table.rows.push_back({{{one->label()}, {std::move(line)}}});
    }
  }
  if (table.rows.empty()) return;
  report.sections.push_back(
      {Place::commands, "Commands", "Each command takes its measurement once more."});
  report.sections.back().tables.push_back(std::move(table));
}

std::string warning_of(std::span<const NamedResult> inputs) {
  std::vector<std::string> warnings;
  for (const auto& [label, result] : inputs) {
    const std::string warning = unfinished_warning(result);
    if (warning.empty()) continue;
    warnings.push_back(inputs.size() > 1 ? fmt::format("Input {}. {}", label, warning) : warning);
  }
  return join_known(warnings, " ");
}

std::string summary_of(const Measurements& all) {
  std::size_t total = 0;
  std::size_t invalid = 0;
  std::size_t failed = 0;
  for (const Measurement* one : all) {
    total += one->repeats.runs.size();
    invalid += one->count(Status::invalid);
    failed += one->count(Status::failed);
  }
  if (total == 0) return "There are no runs.";
  const std::string runs = counted(total, "run") + " of " + counted(all.size(), "measurement");
  if (invalid + failed == 0) return runs + (total == 1 ? ", valid." : ", all valid.");
  return fmt::format("{}: {} valid, {} invalid, {} failed.", runs,
                     format_count(total - invalid - failed), format_count(invalid),
                     format_count(failed));
}

}  // namespace

Report build_report(std::span<const NamedResult> inputs) {
  const std::vector<Measurement> measurements = measurements_of(inputs);
  Measurements all;
  for (const Measurement& one : measurements) all.push_back(&one);

  Report report{title_of(inputs), summary_of(all), warning_of(inputs)};
  report.inputs = inputs;
  report.key = std::string{interval_key} +
               " An interval that stops at 0 or 100% is given by its ends; pp is percentage "
               "points. Whiskers in a chart are those intervals. Invalid runs are marked, and are "
               "in no headline or chart. A dash stands for what was not measured.";
  report.sections.push_back(system_section(inputs));
  view_plan(report, all);
  const KnownKind* sole_kind = nullptr;
  for (const KnownKind& kind : known_kinds()) {
    const Measurements own =
        select(all, [&](const Measurement& one) { return kind.keys.has(*one.run); });
    if (own.empty()) continue;
    if (kind.view != nullptr) kind.view(report, own);
    if (own.size() == all.size()) sole_kind = &kind;
  }
  view_any(report,
           select(all, [](const Measurement& one) { return find_kind(one.run->kind) == nullptr; }));
  view_side_by_side(report, all);
  if (sole_kind != nullptr && sole_kind->lead != nullptr) sole_kind->lead(report, all);
  add_commands(report, all);
  for (Section& section : report.sections) {
    std::erase_if(section.tables, [](const Table& table) { return table.rows.empty(); });
  }
  std::ranges::stable_sort(report.sections, {}, &Section::place);
  return report;
}

}  // namespace weir::report
