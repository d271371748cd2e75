// Runs as a spreadsheet: RFC 4180, with a row for each run, and those that its kind adds.

#include <weir/report.hpp>

#include <algorithm>
#include <deque>
#include <unordered_map>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "report/command_line.hpp"
#include "report/csv_field.hpp"
#include "report/json.hpp"
#include "report/kinds.hpp"
#include "report/planned_runs.hpp"

namespace weir {
namespace report {
namespace {

/// As many as a spreadsheet has.
constexpr std::size_t most_csv_columns = 16384;

std::string field_of(const Value& value) {
  if (const auto* text = std::get_if<std::string>(&value.data())) return csv_field(*text);
  if (const auto* whole = std::get_if<std::int64_t>(&value.data())) return std::to_string(*whole);
  if (const auto* real = std::get_if<double>(&value.data())) return fmt::to_string(*real);
  return value.is_null() ? "" : csv_field(json::write(value));
}

/// The columns that share a prefix, in the order first seen.
struct ColumnGroup {
  std::string_view prefix;
  std::vector<Node (*)(const Run&)> objects;
  /// Among the columns of all groups.
  std::unordered_map<std::string_view, std::size_t> positions;
  std::string_view left_out;
};

std::vector<ColumnGroup> column_groups() {
  std::vector<ColumnGroup> groups;
  const auto add = [&](std::string_view prefix, Node (*object)(const Run&),
                       std::string_view left_out = {}) {
    auto group = std::ranges::find(groups, prefix, &ColumnGroup::prefix);
    if (group == groups.end()) group = groups.insert(group, {prefix});
    group->objects.push_back(object);
    if (!left_out.empty()) group->left_out = left_out;
  };
  const auto add_of_kinds = [&](bool following) {
    for (const KnownKind& kind : known_kinds()) {
      for (const auto& [prefix, object, follows_metrics, left_out] : kind.csv.columns) {
        if (follows_metrics == following) add(prefix, object, left_out);
      }
    }
  };
  add_of_kinds(false);
  add("cell.", [](const Run& run) { return Node{planned_values(run)}; });
  add("parameters.", [](const Run& run) { return Node{run.parameters}; });
  add("metrics.", [](const Run& run) { return Node{run.metrics.values()}; });
  add_of_kinds(true);
  return groups;
}

struct CsvRow {
  std::string_view input;
  const Run* run;
  /// If set, `run` is only a specimen of the many rows that this one's kind writes.
  const Run* many_of = nullptr;
};

/// `made` keeps the runs that the kinds make.
std::vector<CsvRow> csv_rows(std::span<const NamedResult> inputs, std::deque<Run>& made) {
  static const CsvForm plain;
  std::vector<CsvRow> rows;
  for (const auto& [label, result] : inputs) {
    for (const Run& run : result.runs) {
      const KnownKind* kind = find_kind(run.kind);
      const CsvForm& form = kind != nullptr ? kind->csv : plain;
      if (form.rows == nullptr) {
        rows.push_back({label, &run});
      } else {
        for (Run& row : form.rows(run)) rows.push_back({label, &made.emplace_back(std::move(row))});
      }
      if (auto specimen = form.specimen != nullptr ? form.specimen(run) : std::nullopt) {
        rows.push_back({label, &made.emplace_back(std::move(*specimen)), &run});
      }
    }
  }
  return rows;
}

/// Gives each key of the rows its position.
std::vector<std::string> headings_of(const std::vector<CsvRow>& rows,
                                     std::vector<ColumnGroup>& groups) {
  std::vector<std::string> headings;
  for (auto& [prefix, objects, positions, left_out] : groups) {
    for (const CsvRow& row : rows) {
      for (const auto object : objects) {
        for (const auto& [key, value] : object(*row.run).fields()) {
          if ((left_out.empty() || key != left_out) &&
              positions.try_emplace(key, headings.size()).second)
            headings.push_back(std::string{prefix} + key);
        }
      }
    }
  }
  if (headings.size() > most_csv_columns) {
    throw InputError(fmt::format("the runs have {} different keys, and a CSV file takes at most {}",
                                 headings.size(), most_csv_columns));
  }
  return headings;
}

void write_csv_row(const CsvRow& row, const std::vector<ColumnGroup>& groups, std::size_t columns,
                   std::string& csv) {
  const Run& run = *row.run;
  std::vector<const Value*> values(columns);
  for (const auto& [prefix, objects, positions, left_out] : groups) {
    for (const auto object : objects) {
      for (const auto& [key, value] : object(run).fields()) {
        if (const auto at = positions.find(key); at != positions.end()) values[at->second] = &value;
      }
    }
  }
  csv += fmt::format("{},{},{},{},{}", csv_field(row.input), csv_field(run.kind),
                     csv_field(run.name), run.repeat, to_string(run.status));
  for (const Value* value : values) {
    csv += ',';
    if (value != nullptr) csv += field_of(*value);
  }
  csv += ',' + csv_field(fmt::to_string(fmt::join(run.notes, " ")));
  csv += ',' + csv_field(rerun_command(run)) + "\r\n";
}

}  // namespace
}  // namespace report

std::string to_csv(std::span<const NamedResult> inputs) {
  std::deque<Run> made;
  const std::vector<report::CsvRow> rows = report::csv_rows(inputs, made);
  std::vector<report::ColumnGroup> groups = report::column_groups();
  const std::vector<std::string> headings = report::headings_of(rows, groups);
  std::string csv = "input,kind,name,repeat,status";
  for (const std::string& heading : headings) csv += ',' + report::csv_field(heading);
  csv += ",notes,command\r\n";
  for (const report::CsvRow& row : rows) {
    if (row.many_of == nullptr) {
      report::write_csv_row(row, groups, headings.size(), csv);
    } else {
      report::find_kind(row.many_of->kind)->csv.write_many(*row.many_of, row.input, headings, csv);
    }
  }
  return csv;
}

}  // namespace weir
