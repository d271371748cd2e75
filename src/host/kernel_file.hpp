/// The small text files of /proc and /sys.
#pragma once

#include <optional>
#include <string>

namespace weir::host {

/// The contents without the final line end; nothing if the file is missing or forbidden.
std::optional<std::string> read_kernel_file(const std::string& path);

}  // namespace weir::host
