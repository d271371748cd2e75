/// Anyone's text as one field of a CSV file.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "core/printable.hpp"
#include "report/json.hpp"

namespace weir::report {

/// Text that a spreadsheet would take for a formula gets an apostrophe in front. Control
/// characters, but for tabs and line ends, become "?": they would act on a terminal.
inline std::string csv_field(std::string_view raw, bool always_quoted = false) {
  const std::string text = json::valid_utf8(raw);
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  const bool is_formula =
      first != std::string::npos && std::string_view{"=+-@"}.find(text[first]) != std::string::npos;
  // Semicolons and tabs are quoted too, for the spreadsheets that split there.
  const bool needs_quotes = text.find_first_of(",;\t\"\r\n") != std::string::npos;
  std::string field = is_formula ? "'" : "";
  for (std::string_view rest = text; !rest.empty();) {
    const std::size_t size = std::min(rest.find_first_of("\"\t\r\n"), rest.size());
    field += printable(rest.substr(0, size));
    if (size < rest.size()) field.append(rest[size] == '"' ? 2 : 1, rest[size]);
    rest.remove_prefix(std::min(size + 1, rest.size()));
  }
  return needs_quotes || always_quoted ? '"' + field + '"' : field;
}

}  // namespace weir::report
