/// What the console's views of link runs share. Like them, it takes runs with any key missing.
#pragma once

#include <string>

#include "link/kind/keys.hpp"
#include "link/kind/views.hpp"
#include "report/console/run.hpp"
#include "report/console/table.hpp"

namespace weir::link {

/// "udp 1472 B on lo, 4 streams".
std::string console_title(const Run& run);
/// In its unit, or "unknown".
std::string shown(const MetricKey& metric, const Run& run);
/// One labelled line; nothing if the text is empty.
std::string labelled(std::string label, std::string text);
/// The counters that are not zero.
std::string drops_line(const Run& run);

/// What --mss asked for, or less if the path's MTU allows no more.
std::optional<std::uint64_t> mss_in_effect(const Run& run);

}  // namespace weir::link
