/// Text in columns. A width counts a terminal's columns: two for 漢, and none for an accent.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weir::report {

std::size_t width_of(std::string_view text);

/// With spaces after it, up to `width`.
std::string padded(std::string_view text, std::size_t width);

/// Leaves out the middle, since names that begin alike differ at their end.
std::string shortened(std::string_view text, std::size_t width);

/// Broken at spaces. A longer word gets a line to itself.
std::vector<std::string> wrapped(std::string_view text, std::size_t width);

}  // namespace weir::report
