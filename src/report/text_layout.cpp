#include "report/text_layout.hpp"

#include <algorithm>
#include <clocale>
#include <cwchar>

namespace weir::report {
namespace {

/// Moves `at` past a character, and returns its width. A byte that is not UTF-8 takes one column.
std::size_t pass_character(std::string_view text, std::size_t& at) {
  if (static_cast<unsigned char>(text[at]) < 0x80) {
    ++at;
    return 1;
  }
  // The program's own locale is not ours to set, and need not be UTF-8.
  static const locale_t utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", nullptr);
  const locale_t before = uselocale(utf8);
  wchar_t character = 0;
  std::mbstate_t state{};
  const bool is_whole = std::mbrtowc(&character, &text[at], text.size() - at, &state) <= 4;
  const int width = is_whole ? wcwidth(character) : -1;
  uselocale(before);
  for (++at; at < text.size() && (text[at] & 0xC0) == 0x80;) ++at;
  return width < 0 ? 1 : static_cast<std::size_t>(width);
}

/// The bytes of the longest beginning that fits `width`.
std::size_t fitting(std::string_view text, std::size_t width) {
  std::size_t end = 0;
  for (std::size_t next = 0, used = 0; next < text.size(); end = next) {
    used += pass_character(text, next);
    if (used > width) break;
  }
  return end;
}

}  // namespace

std::size_t width_of(std::string_view text) {
  std::size_t width = 0;
  for (std::size_t at = 0; at < text.size();) width += pass_character(text, at);
  return width;
}

std::string padded(std::string_view text, std::size_t width) {
  return std::string{text}.append(width - std::min(width, width_of(text)), ' ');
}

std::string shortened(std::string_view text, std::size_t width) {
  const std::size_t whole = width_of(text);
  if (whole <= width || width == 0) return std::string{text};
  const std::string_view tail = text.substr(fitting(text, whole - width / 3));
  const std::size_t room = width - std::min(width, width_of(tail) + 1);
  return std::string{text.substr(0, fitting(text, room))}.append("…").append(tail);
}

std::vector<std::string> wrapped(std::string_view text, std::size_t width) {
  std::vector<std::string> lines;
  while (!text.empty()) {
    std::size_t end = fitting(text, width);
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
