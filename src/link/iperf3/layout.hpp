/// iperf3's text and JSON, column for column, since scripts cut them up.
#pragma once

#include "link/iperf3/figures.hpp"

namespace weir::link::iperf3 {

/// `unit` is a letter of --format, or 'a' for whichever fits.
std::string interval_text(const Viewpoint& view, Node interval, char unit, bool is_first);
std::string summary_text(const Viewpoint& view, const TestSummary& summary, char unit,
                         bool verbose);

/// With tabs, or on one line.
std::string json_text(const Value& value, bool on_one_line);

}  // namespace weir::link::iperf3
