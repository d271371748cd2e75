/// The run that stands for a whole fleet: its figures, its hosts, and the settings of its pairs.
#pragma once

#include "fleet/verdict/cell_scores.hpp"

namespace weir::fleet {

/// From the summary's parameters and hosts.
verdict::Conditions conditions_of(const Run& summary);

/// Gives a summary that has its hosts and parameters the figures, the verdict and the status.
void conclude(Run& summary, const verdict::CellScores& scores);

/// Of a host's environment and the interface that is measured. What it does not tell is left out.
Fields facts_of(const Fields& environment, std::string_view interface);

/// `hosts` have a `name` and those facts. There is one for each value that is not the usual one.
List differences_among(const List& hosts);

/// A pair's name and parameters, without those that are its own by nature, such as its address.
[[nodiscard]] Run settings_of(const Run& pair);

/// Takes out of the summary's name and parameters whatever this pair had otherwise, as the default
/// size is on a path with another MTU. Returns whether there was any.
bool keep_shared_settings(Run& summary, const Run& pair);

}  // namespace weir::fleet
