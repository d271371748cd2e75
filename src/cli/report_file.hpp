/// The files that `weir report`, `weir sweep` and `weir compare` write for --out.
#pragma once

#include "report/formats.hpp"

namespace weir::cli {

/// Throws InputError unless `file` can be written, and is named as a report or a result document.
void check_result_file(const std::filesystem::path& file);
/// Throws InputError if `file` is one of `inputs`, or a .json file under one that is a folder.
void check_not_an_input(const std::filesystem::path& file,
                        std::span<const std::filesystem::path> inputs);

}  // namespace weir::cli
