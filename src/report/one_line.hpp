/// Anyone's text, made fit to show in a document.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include "core/printable.hpp"
#include "report/json.hpp"

namespace weir::report {

/// UTF-8 with no control characters; line ends and tabs become spaces.
inline std::string one_line(std::string_view text) {
  std::string line = json::valid_utf8(text);
  std::ranges::replace_if(
      line, [](char byte) { return byte == '\n' || byte == '\r' || byte == '\t'; }, ' ');
  return printable(line);
}

}  // namespace weir::report
