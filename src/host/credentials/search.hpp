/// Finds the credentials in a command line, or in what a program printed.
#pragma once

#include <string_view>
#include <vector>

namespace weir::host {

/// Parts of `text`, in order. It may be a shell's text, prose, or arguments with a NUL around each.
std::vector<std::string_view> credentials_in(std::string_view text);

}  // namespace weir::host
