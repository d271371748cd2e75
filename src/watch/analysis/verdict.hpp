/// Names the kind of limit, and says what keeps that from being sure.
#pragma once

#include "watch/analysis/findings.hpp"

namespace weir::watch {

/// `path_doubt` is the share of the critical path that may rest on a wrong inference, and
/// `fidelity` the replay's length over the real one.
void judge(Findings& findings, const Recording& recording, double path_doubt,
           std::optional<double> fidelity);

}  // namespace weir::watch
