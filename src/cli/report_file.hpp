/// The files that `weir report` and `weir sweep` write for --out.
#pragma once

#include "report/formats.hpp"

namespace weir::cli {

/// Throws InputError if `file` is one of `inputs`, or a .json file under one that is a folder.
void check_not_an_input(const std::filesystem::path& file,
                        std::span<const std::filesystem::path> inputs);

}  // namespace weir::cli
