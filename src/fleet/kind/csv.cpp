#include "fleet/kind/csv.hpp"

#include <iterator>

#include <fmt/core.h>

#include "fleet/kind/pairs.hpp"
#include "report/csv_field.hpp"

namespace weir::report {
namespace {

constexpr std::string_view finding_kind = "fleet_finding";

Node verdict_columns(const Run& run) {
  return run.kind == fleet_kind || run.kind == finding_kind ? Node{run.details}["verdict"] : Node{};
}

Node pair_columns(const Run& run) { return Node{run.details}["pair"]; }

/// A run with every key that the pairs folded into a fleet's summary have.
std::optional<Run> any_pair_of(const Run& summary) {
  if (!is_abridged_fleet(summary)) return std::nullopt;
  Run run;
  run.details["pair"] = PairPlace{}.stored();
  for (const std::string_view key : pair_figure_keys) {
    if (summary.samples.find(key) != nullptr) run.metrics.set(key, 0);
  }
  return run;
}

/// A fleet's summary, and a run for each of its findings, which would overfill one field.
std::vector<Run> fleet_as_runs(const Run& summary) {
  std::vector<Run> runs{without_pairs(summary)};
  Fields verdict;
  for (const auto& [key, value] : verdict_columns(summary).fields()) {
    if (key != "findings") verdict[key] = value;
  }
  runs.front().details["verdict"] = std::move(verdict);
  for (const Value& finding : verdict_columns(summary)["findings"].list()) {
    runs.push_back({.kind = std::string{finding_kind},
                    .name = summary.name,
                    .status = summary.status,
                    .details = {{"verdict", finding}}});
  }
  return runs;
}

/// The rows of a fleet's folded pairs, straight from their table: runs would take seconds to make.
void write_pairs(const Run& summary, std::string_view input, std::span<const std::string> headings,
                 std::string& csv) {
  std::vector<PairColumn> columns;
  for (const std::string_view heading : headings) {
    const bool is_of_pairs = heading.starts_with("pair.") || heading.starts_with("metrics.");
    columns.push_back(pair_column(is_of_pairs ? heading.substr(heading.find('.') + 1) : ""));
  }
  const PairTable table{summary};
  const std::string opening = csv_field(input) + ',' + csv_field(table.kind()) + ',';
  for (const PairRow& row : table.rows()) {
    fmt::format_to(std::back_inserter(csv), "{}{},0,{}", opening, csv_field(table.name_of(row)),
                   to_string(row.status));
    for (const PairColumn& figure_of : columns) {
      csv += ',';
      if (const double figure = figure_of(row); !std::isnan(figure)) {
        append_figure(csv, figure);
      }
    }
    csv += ',' + csv_field(table.note_of(row)) + ",\r\n";
  }
}

}  // namespace

CsvForm fleet_csv_form() {
  return {{{"verdict.", verdict_columns}, {"pair.", pair_columns}},
          fleet_as_runs,
          any_pair_of,
          write_pairs};
}

}  // namespace weir::report
