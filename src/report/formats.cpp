#include "report/formats.hpp"

#include "core/lower_case.hpp"

namespace weir {

namespace fs = std::filesystem;

std::string ending_of(const fs::path& file) { return lower_case(file.extension().native()); }

Render format_of(const fs::path& file) {
  const std::string ending = ending_of(file);
  if (ending == ".html" || ending == ".htm") return to_html;
  if (ending == ".md" || ending == ".markdown") return to_markdown;
  return ending == ".csv" ? to_csv : nullptr;
}

}  // namespace weir
