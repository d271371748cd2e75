// Runs as a spreadsheet: RFC 4180, one row for each run, each part of a pipeline and each pair.

#include <weir/report.hpp>

#include <deque>
#include <unordered_map>

#include <fmt/format.h>

#include "compare/kind/comparison.hpp"
#include "fleet/kind/pairs.hpp"
#include "pipeline/kind/parts.hpp"
#include "report/command_line.hpp"
#include "report/csv_field.hpp"
#include "report/json.hpp"
#include "report/lookup.hpp"

namespace weir {
namespace {

using report::csv_field;
using report::fields_at;

std::string field_of(const Value& value) {
  if (const auto* text = std::get_if<std::string>(&value.data())) return csv_field(*text);
  if (const auto* whole = std::get_if<std::int64_t>(&value.data())) return std::to_string(*whole);
  if (const auto* real = std::get_if<double>(&value.data())) return fmt::to_string(*real);
  return value.is_null() ? "" : csv_field(json::write(value));
}

/// The columns for one part of a run, such as its metrics, in the order first seen.
class Columns {
 public:
  using Part = const Fields& (*)(const Run&);

  Columns(std::string_view prefix, Part part) : prefix_(prefix), part_(part) {}

  void notice(const Run& run) {
    for (const auto& [key, value] : part_(run)) {
      if (!positions_.try_emplace(key, positions_.size()).second) continue;
      heading_ += ',' + csv_field(std::string{prefix_} + key);
    }
  }

  [[nodiscard]] const std::string& heading() const { return heading_; }
  [[nodiscard]] std::size_t size() const { return positions_.size(); }
  [[nodiscard]] std::string_view prefix() const { return prefix_; }
  /// In the order of the columns.
  [[nodiscard]] std::vector<std::string_view> keys() const {
    std::vector<std::string_view> keys(size());
    for (const auto& [key, position] : positions_) keys[position] = key;
    return keys;
  }

  void write(const Run& run, std::string& csv) const {
    std::vector<const Value*> row(positions_.size());
    for (const auto& [key, value] : part_(run)) row[positions_.at(key)] = &value;
    for (const Value* value : row) {
      csv += ',';
      if (value != nullptr) csv += field_of(*value);
    }
  }

 private:
  std::string_view prefix_;
  Part part_;
  std::unordered_map<std::string_view, std::size_t> positions_;
  std::string heading_;
};

/// As many as a spreadsheet has.
constexpr std::size_t max_columns = 16384;

const Fields& cell_of(const Run& run) {
  return fields_at(fields_at(run.details, "cell"), "values");
}
const Fields& parameters_of(const Run& run) { return run.parameters; }
const Fields& metrics_of(const Run& run) { return run.metrics.values(); }
const Fields& drops_of(const Run& run) { return fields_at(run.details, "drops"); }

/// A comparison's answer is beside its metrics.
const Fields& findings_of(const Run& run) {
  static const Fields none;
  return run.kind == report::comparison_kind ? run.details : none;
}

constexpr std::string_view finding_kind = "fleet_finding";

const Fields& verdict_of(const Run& run) {
  static const Fields none;
  const bool has_one =
      run.kind == "pipeline" || run.kind == report::fleet_kind || run.kind == finding_kind;
  return has_one ? fields_at(run.details, "verdict") : none;
}

const Fields& pair_of(const Run& run) { return fields_at(run.details, "pair"); }

/// A run with every key that the pairs folded into a fleet's summary have.
Run any_pair_of(const Run& summary) {
  Run run;
  run.details["pair"] = report::PairPlace{}.stored();
  for (const std::string_view key : report::pair_figure_keys) {
    if (summary.samples.find(key) != nullptr) run.metrics.set(key, 0);
  }
  return run;
}

/// A fleet's summary, and a run for each of its findings, which would overfill one field.
std::vector<Run> fleet_as_runs(const Run& summary) {
  std::vector<Run> runs{report::without_pairs(summary)};
  Fields verdict;
  for (const auto& [key, value] : fields_at(summary.details, "verdict")) {
    if (key != "findings") verdict[key] = value;
  }
  runs.front().details["verdict"] = std::move(verdict);
  for (const Value& finding : report::list_at(fields_at(summary.details, "verdict"), "findings")) {
    runs.push_back({.kind = std::string{finding_kind},
                    .name = summary.name,
                    .status = summary.status,
                    .details = {{"verdict", finding}}});
  }
  return runs;
}

struct Row {
  std::string_view input;
  const Run* run;
  /// If set, `run` stands for the pairs that are folded into this one.
  const Run* fleet = nullptr;
};

/// `made` keeps the runs that stand for the parts of pipelines and of fleets.
std::vector<Row> rows_of(std::span<const NamedResult> inputs, std::deque<Run>& made) {
  std::vector<Row> rows;
  for (const auto& [label, result] : inputs) {
    for (const Run& run : result.runs) {
      if (run.kind == report::fleet_kind) {
        for (Run& part : fleet_as_runs(run))
          rows.push_back({label, &made.emplace_back(std::move(part))});
        if (report::is_abridged_fleet(run)) {
          rows.push_back({label, &made.emplace_back(any_pair_of(run)), &run});
        }
        continue;
      }
      rows.push_back({label, &run});
      if (run.kind != "pipeline") continue;
      for (Run& part : report::parts_as_runs(run)) {
        rows.push_back({label, &made.emplace_back(std::move(part))});
      }
    }
  }
  return rows;
}

std::vector<Columns> columns_of(const std::vector<Row>& rows) {
  std::vector<Columns> parts{
      {"comparison.", findings_of}, {"verdict.", verdict_of},       {"pair.", pair_of},
      {"cell.", cell_of},           {"parameters.", parameters_of}, {"metrics.", metrics_of},
      {"drops.", drops_of}};
  std::size_t count = 0;
  for (Columns& part : parts) {
    for (const Row& row : rows) part.notice(*row.run);
    count += part.size();
  }
  if (count > max_columns) {
    throw InputError(fmt::format("the runs have {} different keys, and a CSV file takes at most {}",
                                 count, max_columns));
  }
  return parts;
}

/// The rows of a fleet's folded pairs, straight from their table: runs would take seconds to make.
void write_pairs(const Row& folded, const std::vector<Columns>& parts, std::string& csv) {
  std::vector<report::PairColumn> columns;
  for (const Columns& part : parts) {
    const bool is_of_pairs = part.prefix() == "pair." || part.prefix() == "metrics.";
    for (const std::string_view key : part.keys()) {
      columns.push_back(report::pair_column(is_of_pairs ? key : ""));
    }
  }
  const report::PairTable table{*folded.fleet};
  const std::string opening = csv_field(folded.input) + ',' + csv_field(table.kind()) + ',';
  for (const report::PairRow& row : table.rows()) {
    fmt::format_to(std::back_inserter(csv), "{}{},0,{}", opening, csv_field(table.name_of(row)),
                   to_string(row.status));
    for (const report::PairColumn& figure_of : columns) {
      csv += ',';
      if (const double figure = figure_of(row); !std::isnan(figure)) {
        report::append_figure(csv, figure);
      }
    }
    csv += ',' + csv_field(table.note_of(row)) + ",\r\n";
  }
}

}  // namespace

std::string to_csv(std::span<const NamedResult> inputs) {
  std::deque<Run> made;
  const std::vector<Row> rows = rows_of(inputs, made);
  const std::vector<Columns> parts = columns_of(rows);
  std::string csv = "input,kind,name,repeat,status";
  for (const Columns& part : parts) csv += part.heading();
  csv += ",notes,command\r\n";
  for (const Row& row : rows) {
    const auto& [input, run, fleet] = row;
    if (fleet != nullptr) {
      write_pairs(row, parts, csv);
      continue;
    }
    csv += fmt::format("{},{},{},{},{}", csv_field(input), csv_field(run->kind),
                       csv_field(run->name), run->repeat, to_string(run->status));
    for (const Columns& part : parts) part.write(*run, csv);
    csv += ',' + csv_field(fmt::to_string(fmt::join(run->notes, " ")));
    csv += ',' + csv_field(report::command_line(*run)) + "\r\n";
  }
  return csv;
}

}  // namespace weir
