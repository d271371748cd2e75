/// The run that stands for a whole fleet.
#pragma once

#include "fleet/verdict/cell_scores.hpp"

namespace weir::fleet {

/// From the summary's parameters and hosts.
verdict::Conditions conditions_of(const Run& summary);

/// Gives a summary that has its hosts and parameters the figures, the verdict and the status.
void conclude(Run& summary, const verdict::CellScores& scores);

}  // namespace weir::fleet
