/// What the console, the page and the Markdown all show of a fleet. Summaries may be of any shape.
#pragma once

#include "fleet/kind/pairs.hpp"
#include "report/kinds.hpp"

namespace weir::fleet {

/// "all-pairs/tcp/size:64: 8 hosts, 56 runs in 7 rounds".
std::string fleet_title(const Run& summary);

/// "Bad host" or "Suspect link", and its text, for each of the verdict's findings.
std::vector<report::Statement> findings_of(const Run& summary);
/// The setting, and the text, for each way in which hosts differ.
std::vector<report::Statement> differences_of(const Run& summary);
/// The verdict, up to `most` each of those two, and the figures.
std::vector<report::Statement> fleet_statements(const Run& summary, std::size_t most);

/// What a finding says of pairs through which nothing arrived, which a fleet's figures leave out.
/// Nothing if there is none, or the run is no fleet's summary.
std::optional<std::string> dead_pairs_of(const Run& run);

report::HostMap host_map_of(const Run& summary, const PairTable& pairs);
/// The layer that it opens with as text, a row for each sender; no rows if it has no layer.
report::Table grid_of(const report::HostMap& map, const PairTable& pairs);

// The hooks of report/kinds.hpp.
void view_fleets(report::Report& report, const report::Measurements& all);
void lead_with_fleets(report::Report& report, const report::Measurements& all);
std::string fleet_console(const report::ConsoleBlock& block);
/// Its summary, a row for each finding, and every pair.
report::CsvForm fleet_csv_form();

}  // namespace weir::fleet
