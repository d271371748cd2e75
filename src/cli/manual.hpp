/// The manual page, made from the declarations that --help prints. The build saves the output of
/// `weir --manual` as weir.1.
#pragma once

#include <span>
#include <string>

#include "cli/outline.hpp"

namespace weir::cli {

/// In the man(7) language. Its date is today's, or that of SOURCE_DATE_EPOCH.
std::string manual_page(std::span<const Outline> commands);

}  // namespace weir::cli
