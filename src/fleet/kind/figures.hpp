/// What the console, the page and the Markdown all show of a fleet. Summaries may be of any shape.
#pragma once

#include "fleet/kind/pairs.hpp"
#include "report/model/report.hpp"

namespace weir::report {

/// "all-pairs/tcp/size:64: 8 hosts, 56 runs in 7 rounds".
std::string fleet_title(const Run& summary);

/// The verdict, up to `most` each of its findings and of the hosts' differences, and the figures.
std::vector<Statement> fleet_statements(const Run& summary, std::size_t most);

/// The objects of a list, such as the findings of a verdict.
std::vector<const Fields*> objects_at(const Fields& fields, std::string_view key);
/// "Bad host", "Suspect link".
std::string label_of_finding(const Fields& finding);

/// Without a title or a caption.
HostMap host_map_of(const Run& summary, const PairTable& pairs);
/// One layer of it as text, a row for each sender.
Table grid_of(const HostMap& map, const HostMap::Layer& layer);

}  // namespace weir::report
