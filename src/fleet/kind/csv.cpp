// A fleet in the CSV form.

#include <algorithm>
#include <functional>
#include <iterator>

#include <fmt/format.h>

#include "fleet/kind/pairs.hpp"
#include "fleet/kind/views.hpp"
#include "report/csv_field.hpp"

namespace weir::fleet {
namespace {

using report::csv_field;

constexpr std::string_view finding_kind = "fleet_finding";
constexpr std::string_view pair_prefix = "pair.";
constexpr std::string_view metrics_prefix = "metrics.";

Node verdict_columns(const Run& run) {
  return fleet_kind().has(run) || run.kind == finding_kind ? fleet_kind().verdict.of(run) : Node{};
}

Node pair_columns(const Run& run) { return fleet_kind().pair.of(run); }

/// A run with every key that the pairs folded into a fleet's summary have.
std::optional<Run> any_pair_of(const Run& summary) {
  if (!is_abridged_fleet(summary)) return std::nullopt;
  Run run;
  fleet_kind().pair.set(run, PairPlace{}.stored());
  for (const std::string_view key : pair_figure_keys()) {
    if (summary.samples.find(key) != nullptr) run.metrics.set(key, 0);
  }
  return run;
}

/// A fleet's summary, and a run for each of its findings, which would overfill one field.
std::vector<Run> fleet_as_runs(const Run& summary) {
  const FleetKind& keys = fleet_kind();
  std::vector<Run> runs{without_pairs(summary)};
  Fields verdict = verdict_columns(summary).fields();
  verdict.erase(keys.findings);
  keys.verdict.set(runs.front(), std::move(verdict));
  for (const Value& finding : verdict_columns(summary)[keys.findings].list()) {
    runs.push_back({.kind = std::string{finding_kind},
                    .name = summary.name,
                    .status = summary.status,
                    .details = {{keys.verdict.name, finding}}});
  }
  return runs;
}

using PairColumn = std::function<double(const PairRow&)>;

/// It gives NaN where a row has nothing under that heading.
PairColumn pair_column(std::string_view heading) {
  for (std::size_t at = 0; at < pair_figure_count; ++at) {
    if (heading != std::string{metrics_prefix}.append(pair_figure_keys()[at])) continue;
    return [at](const PairRow& row) { return row.figures[at]; };
  }
  for (const auto& [key, member] : pair_place_keys()) {
    if (heading != std::string{pair_prefix}.append(key)) continue;
    return [member = member](const PairRow& row) { return row.*member; };
  }
  return [](const PairRow&) { return NAN; };
}

/// The rows of a fleet's folded pairs, straight from their table: runs would take seconds to make.
void write_pairs(const Run& summary, std::string_view input, std::span<const std::string> headings,
                 std::string& csv) {
  std::vector<PairColumn> columns(headings.size());
  std::ranges::transform(headings, columns.begin(), pair_column);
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

report::CsvForm fleet_csv_form() {
  return {{{"verdict.", verdict_columns}, {pair_prefix, pair_columns}},
          fleet_as_runs,
          any_pair_of,
          write_pairs};
}

}  // namespace weir::fleet
