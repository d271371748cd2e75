/// A link's runs in a few words: in a sweep's summary, and in a report's table of the system.
#pragma once

#include "report/model/tables.hpp"

namespace weir::link {

std::vector<report::FigureColumn> throughput_summary();
std::vector<report::FigureColumn> capacity_summary();
std::vector<report::FigureColumn> latency_summary();

/// "same machine", or the server's names; empty if the run does not say.
std::string server_of(const Run& run, Node environment);

}  // namespace weir::link
