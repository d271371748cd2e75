/// One file of results, Weir's or Google Benchmark's.
#pragma once

#include <filesystem>

#include <weir/report.hpp>

namespace weir::kinds {

/// Throws InputError, which names the file.
Result load_file(const std::filesystem::path& path, Keep keep);

}  // namespace weir::kinds
