/// How each kind of run looks on the console. A view gives the figures; the status and the notes
/// are added to it in console.cpp.
#pragma once

#include <string>

#include <weir/report.hpp>

namespace weir::report {

/// The counters that are not zero; empty if there are none.
std::string drops_row(const Run& run);

std::string throughput_view(const Run& run);
std::string latency_view(const Run& run, const ConsoleOptions& options);
std::string capacity_view(const Run& run);
/// The sample lists that `options` ask for.
std::string latency_lists(const Run& run, const ConsoleOptions& options);

/// "udp 1472 B on lo, 4 streams", from a link run's parameters.
std::string link_title(const Run& run);
/// One labelled line of a view.
std::string row(std::string_view label, std::string_view text);
/// A metric that is a count, with thousands marked.
std::string count_of(const Run& run, std::string_view key);

}  // namespace weir::report
