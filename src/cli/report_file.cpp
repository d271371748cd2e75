#include "cli/report_file.hpp"

#include <fmt/core.h>

namespace weir::cli {

namespace fs = std::filesystem;

void check_result_file(const fs::path& file) {
  check_writable(file);
  if (format_of(file) == nullptr && ending_of(file) != ".json" &&
      !file.native().starts_with("/dev/")) {
    throw InputError(
        fmt::format("\"{}\" does not end in .json, .html, .md or .csv", file.string()));
  }
}

void check_not_an_input(const fs::path& file, std::span<const fs::path> inputs) {
  std::error_code ignored;
  const fs::path target = fs::canonical(file, ignored);
  for (const fs::path& input : inputs) {
    const fs::path folder = fs::canonical(input, ignored) / "";
    const bool is_within = !folder.empty() && target.native().starts_with(folder.native());
    if (fs::equivalent(input, file, ignored) || (is_within && ending_of(target) == ".json")) {
      throw InputError(fmt::format("\"{}\" is an input, and would be lost", file.string()));
    }
  }
}

}  // namespace weir::cli
