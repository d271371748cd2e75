/// Anyone's text as one field of a CSV file.
#pragma once

#include <string>
#include <string_view>

#include "report/json.hpp"

namespace weir::report {

/// Text that a spreadsheet would take for a formula gets an apostrophe in front.
inline std::string csv_field(std::string_view raw, bool always_quoted = false) {
  const std::string text = json::valid_utf8(raw);
  const std::size_t first = text.find_first_not_of(" \t\r\n");
  const bool is_formula =
      first != std::string::npos && std::string_view{"=+-@"}.find(text[first]) != std::string::npos;
  // Semicolons and tabs are quoted too, for the spreadsheets that split there.
  const bool needs_quotes = text.find_first_of(",;\t\"\r\n") != std::string::npos;
  std::string field = is_formula ? "'" : "";
  for (const char byte : text) {
    if (byte == '"') field += '"';
    field += byte == '\0' ? '?' : byte;
  }
  return needs_quotes || always_quoted ? '"' + field + '"' : field;
}

}  // namespace weir::report
