#include "report/text_layout.hpp"

#include <algorithm>

namespace weir::report {
namespace {

bool begins_a_character(char byte) { return (byte & 0xC0) != 0x80; }

std::size_t offset_of(std::string_view text, std::size_t character) {
  for (std::size_t at = 0; at < text.size(); ++at) {
    if (begins_a_character(text[at]) && character-- == 0) return at;
  }
  return text.size();
}

}  // namespace

std::size_t width_of(std::string_view text) {
  return static_cast<std::size_t>(std::ranges::count_if(text, begins_a_character));
}

std::string shortened(std::string_view text, std::size_t width) {
  const std::size_t whole = width_of(text);
  if (whole <= width || width == 0) return std::string{text};
  const std::size_t tail = width / 3;
  return std::string{text.substr(0, offset_of(text, width - tail - 1))} + "…" +
         std::string{text.substr(offset_of(text, whole - tail))};
}

std::vector<std::string> wrapped(std::string_view text, std::size_t width) {
  std::vector<std::string> lines;
  while (!text.empty()) {
    std::size_t end = offset_of(text, width);
    if (end < text.size()) {
      const std::size_t space = text.rfind(' ', end);
      end = std::min(space != std::string_view::npos ? space : text.find(' '), text.size());
    }
    lines.emplace_back(text.substr(0, end));
    text.remove_prefix(std::min(end + 1, text.size()));
  }
  return lines;
}

}  // namespace weir::report
