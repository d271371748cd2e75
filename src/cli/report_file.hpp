/// The files that `weir report` and `weir sweep` write for --out.
#pragma once

#include <weir/report.hpp>

namespace weir::cli {

using Render = std::string (*)(std::span<const NamedResult>);

/// In lower case, with its dot.
std::string ending_of(const std::filesystem::path& file);
/// By the file's ending; null if that is not a report's.
Render format_of(const std::filesystem::path& file);

/// Throws InputError if `file` is one of `inputs`, or a .json file under one that is a folder.
void check_not_an_input(const std::filesystem::path& file,
                        std::span<const std::filesystem::path> inputs);

}  // namespace weir::cli
