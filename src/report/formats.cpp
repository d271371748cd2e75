#include "report/formats.hpp"

#include "core/lower_case.hpp"
#include "core/printable.hpp"
#include "core/require.hpp"

namespace weir {

namespace fs = std::filesystem;

std::string ending_of(const fs::path& file) { return lower_case(file.extension().native()); }

Render format_of(const fs::path& file) {
  const std::string ending = ending_of(file);
  if (ending == ".html" || ending == ".htm") return to_html;
  if (ending == ".md" || ending == ".markdown") return to_markdown;
  return ending == ".csv" ? to_csv : nullptr;
}

std::string contents_for(const fs::path& file, const NamedResult& input) {
  const Render render = format_of(file);
  return render != nullptr ? render({&input, 1}) : to_json(input.result);
}

void check_report_file(const fs::path& file) {
  require(ending_of(file) == ".json" || format_of(file) != nullptr,
          '"' + printable(file.native()) + "\" must end in .json, .html, .md or .csv");
  check_writable(file);
}

void save_report(const fs::path& file, const NamedResult& input) {
  check_report_file(file);
  write_file(file, contents_for(file, input));
}

}  // namespace weir
