/// This program as it was started, before main() could change anything.
#pragma once

#include <string>
#include <vector>

#include <weir/clock.hpp>

namespace weir::micro {

/// Both are empty without /proc.
std::vector<std::string> original_arguments();
std::vector<std::string> original_variables();

/// These date from the loading of the library. The folder is empty if it is not known.
const std::string& original_folder();
Seconds program_age();

}  // namespace weir::micro
