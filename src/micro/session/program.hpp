/// This program as it was started, and what it has done since that bears on starting it again.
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

bool has_read_input();
inline constexpr const char* read_input = "the program has read from its standard input";

/// Why a second process of this program, beside this one, could do harm or other work; empty if
/// nothing shows that.
std::string obstacle_to_a_twin();

}  // namespace weir::micro
