/// A recording in the Trace Event Format, which Perfetto opens.
#pragma once

#include "watch/analysis/findings.hpp"

namespace weir::profile {

/// How every trace begins.
inline constexpr std::string_view trace_opening = R"({"otherData":{"generator":"weir profile"},)";

/// A track for the critical path, and one for each thread, with arrows for the wake-ups.
std::string trace_of(const watch::Recording& recording, const watch::Findings& findings);

}  // namespace weir::profile
