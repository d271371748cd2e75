/// What the views of link runs share.
#pragma once

#include <string>

#include "report/model/charts.hpp"
#include "report/model/tables.hpp"

namespace weir::report {

/// "TCP", "Unix socket"; empty for a run that failed before it knew.
std::string transport_of(const Measurement& measurement);

bool is_paced(const Measurement& measurement);
bool has_datagrams(const Measurement& measurement);
/// Its datagrams each passed through the stack, or a wire, as a packet.
bool has_real_packets(const Measurement& measurement);

Plot against_size(std::string title, std::string metric, std::string metric_title);

/// A name from a sweep tells the size only if it varied.
FigureColumn size_column();
/// A packet rate, where the packets were real.
FigureColumn packets_column(const char* metric);
/// What limited the runs, by their verdicts.
FigureColumn limit_column();
/// "limited by the sender"; empty if that is not known.
std::string limit_phrase(const Measurement& measurement);

}  // namespace weir::report
