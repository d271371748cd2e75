/// The parts of a report as HTML. Each function appends to `out`.
#pragma once

#include <map>
#include <string>
#include <string_view>

#include "report/model/report.hpp"

namespace weir::report::page {

/// Safe in an element or a quoted attribute, and on one line.
std::string escaped(std::string_view text);

/// The rows that cards link to.
using RowIds = std::map<const Table::Row*, std::string>;

void write_cell(std::string& out, const Cell& cell);
void write_table(std::string& out, const Table& table, const RowIds& ids);
void write_caption(std::string& out, std::string_view title, std::string_view caption);
/// Its data goes into an attribute, and charts.js draws it.
void write_chart(std::string& out, const LineChart& chart);
/// Plain elements, since long labels must wrap.
void write_chart(std::string& out, const BarChart& chart);
void write_chart(std::string& out, const IntervalChart& chart);
void write_chart(std::string& out, const Flame& flame);
void write_chart(std::string& out, const FlowChart& chart);
void write_chart(std::string& out, const HeatMap& map);
/// host_map.js draws it.
void write_chart(std::string& out, const HostMap& map);

}  // namespace weir::report::page
