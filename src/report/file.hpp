/// Writes a file that is too large to hold in memory first.
#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string_view>

namespace weir::report {

/// Takes text a piece at a time.
using Sink = std::function<void(std::string_view)>;

/// As write_file(), with what `produce` gives to its sink.
void write_pieces(const std::filesystem::path& path,
                  const std::function<void(const Sink&)>& produce);

/// The file that a symbolic link stands for, so that the link survives.
std::filesystem::path follow_links(std::filesystem::path path);
/// 1 for /dev/stdout, /dev/fd/1 or a link to either; nothing for an ordinary file.
std::optional<int> own_descriptor(const std::filesystem::path& path);

/// A pipe, a device or an inherited descriptor is written to, not replaced.
bool is_replaceable(const std::filesystem::path& path);

/// How an error about writing the file begins.
std::string cannot_write(const std::filesystem::path& path);

}  // namespace weir::report
