/// Writes a file that is too large to hold in memory first.
#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

namespace weir::report {

/// Takes text a piece at a time.
using Sink = std::function<void(std::string_view)>;

/// As write_file(), with what `produce` gives to its sink.
void write_pieces(const std::filesystem::path& path,
                  const std::function<void(const Sink&)>& produce);

/// A pipe, a device or an inherited descriptor is written to, not replaced.
bool is_replaceable(const std::filesystem::path& path);

/// How an error about writing the file begins.
std::string cannot_write(const std::filesystem::path& path);

}  // namespace weir::report
