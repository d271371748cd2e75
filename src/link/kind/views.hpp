/// How the runs of a link are shown, for the list of kinds.
#pragma once

#include "report/kinds.hpp"

namespace weir::link {

void view_throughput(report::Report& report, const report::Measurements& all);
void view_capacity(report::Report& report, const report::Measurements& all);
void view_latency(report::Report& report, const report::Measurements& all);
/// A column for each cause, in any kind of run that has them.
report::CsvForm drops_csv_form();

std::string throughput_console(const report::ConsoleBlock& block);
std::string capacity_console(const report::ConsoleBlock& block);
std::string latency_console(const report::ConsoleBlock& block);

/// The figures of a line in a sweep's summary.
std::vector<report::FigureColumn> throughput_summary();
std::vector<report::FigureColumn> capacity_summary();
std::vector<report::FigureColumn> latency_summary();

/// "same machine", or the server's names; empty if the run does not say.
std::string server_of(const Run& run, Node environment);

}  // namespace weir::link
