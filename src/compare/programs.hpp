/// Compares two benchmark programs, by the method that suits them.
#pragma once

#include <filesystem>

#include "compare/source.hpp"

namespace weir::compare {

/// The file to run; empty for a stored result. A bare name is looked for here, and then on PATH.
/// Throws InputError.
std::filesystem::path program_at(const std::filesystem::path& path);

/// Gives a source that does more around each pair.
using SourceWrapper = std::function<std::unique_ptr<PairSource>(std::unique_ptr<PairSource>)>;

std::vector<Run> compare_programs(const Both<std::filesystem::path>& programs,
                                  const CompareOptions& options, const SourceWrapper& wrap = {});

}  // namespace weir::compare
