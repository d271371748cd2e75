/// Probes that are missing or misplaced leave traces in a recording. These find them, so that the
/// report names the mistake and not a wrong stage.
#pragma once

#include <cstddef>

#include <weir/run.hpp>

#include "pipeline/recording.hpp"

namespace weir::probes {

/// For a channel whose pushes less its pops are not what it held: takes out its fill, its bytes
/// and a count that never moved.
void forget_miscount(pipeline::Recording& recording, std::size_t channel);

/// The analysis, with no verdict if the probes missed time that decides it.
Run audited_analysis(pipeline::Recording recording);

}  // namespace weir::probes
