/// The small text files of /proc and /sys, and the forms of text that they share. Text of another
/// form gives nothing.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "core/text.hpp"

namespace weir::host {

/// The contents up to the first NUL or about `most` bytes, without the final line end. If the file
/// is missing, forbidden or unreadable, it gives nothing and errno says why.
std::optional<std::string> read_kernel_file(const std::string& path, std::size_t most = 16 << 20);

/// The number at the start of "4: ACTIVE" or "8.0 GT/s PCIe". "0x" begins a hexadecimal integer.
std::optional<std::int64_t> leading_integer(std::string_view text);
std::optional<double> leading_real(std::string_view text);
/// The bytes in "32K" or "2048 kB"; the kernel means 1024 by both.
std::optional<std::int64_t> kibibytes(std::string_view text);

/// The value in the first line of the form "name : value".
std::optional<std::string> named_value(std::string_view text, std::string_view name,
                                       char separator = ':');

/// "0,2,4-7", in order.
std::vector<int> core_list(std::string_view text);

}  // namespace weir::host
