/// The settings in a fleet's summary: those that all its pairs have in common.
#pragma once

#include <weir/run.hpp>

namespace weir::fleet {

/// A pair's name and parameters, without those that are its own by nature, such as its address.
[[nodiscard]] Run settings_of(const Run& pair);

/// Takes out of the summary's name and parameters whatever this pair had otherwise, as the default
/// size is on a path with another MTU. Returns whether there was any.
bool keep_shared_settings(Run& summary, const Run& pair);

}  // namespace weir::fleet
