/// Text in columns. Widths count characters of UTF-8, not bytes.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weir::report {

std::size_t width_of(std::string_view text);

/// Leaves out the middle, since names that begin alike differ at their end.
std::string shortened(std::string_view text, std::size_t width);

/// Broken at spaces. A longer word gets a line to itself.
std::vector<std::string> wrapped(std::string_view text, std::size_t width);

}  // namespace weir::report
