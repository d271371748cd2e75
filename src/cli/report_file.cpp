#include "cli/report_file.hpp"

#include <fmt/core.h>

#include "core/lower_case.hpp"

namespace weir::cli {

namespace fs = std::filesystem;

std::string ending_of(const fs::path& file) { return lower_case(file.extension().native()); }

Render format_of(const fs::path& file) {
  const std::string ending = ending_of(file);
  if (ending == ".html" || ending == ".htm") return to_html;
  if (ending == ".md" || ending == ".markdown") return to_markdown;
  return ending == ".csv" ? to_csv : nullptr;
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
