/// The small text files of /proc and /sys.
#pragma once

#include <optional>
#include <string>

namespace weir::host {

/// The contents up to the first NUL or about `most` bytes, without the final line end. If the file
/// is missing, forbidden or unreadable, it gives nothing and errno says why.
std::optional<std::string> read_kernel_file(const std::string& path, std::size_t most = 16 << 20);

}  // namespace weir::host
