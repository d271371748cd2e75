#include "core/text.hpp"

#include <algorithm>

namespace weir {

std::string_view trimmed(std::string_view text) {
  constexpr std::string_view space = " \t\r\n";
  text.remove_prefix(std::min(text.find_first_not_of(space), text.size()));
  return text.substr(0, text.find_last_not_of(space) + 1);
}

std::string_view without_bom(std::string_view text) {
  constexpr std::string_view mark = "\xEF\xBB\xBF";
  return text.substr(text.starts_with(mark) ? mark.size() : 0);
}

std::vector<std::string_view> split(std::string_view text, std::string_view separators) {
  std::vector<std::string_view> parts;
  while (!text.empty()) {
    const std::size_t size = std::min(text.find_first_of(separators), text.size());
    if (size > 0) parts.push_back(text.substr(0, size));
    text.remove_prefix(std::min(size + 1, text.size()));
  }
  return parts;
}

bool has_word(std::string_view text, std::string_view word, std::string_view separators) {
  const auto is_edge = [&](std::size_t at) {
    return at >= text.size() || separators.find(text[at]) != std::string_view::npos;
  };
  if (word.empty() || word.find_first_of(separators) != std::string_view::npos) return false;
  for (std::size_t at = 0; (at = text.find(word, at)) != std::string_view::npos; ++at) {
    if (is_edge(at - 1) && is_edge(at + word.size())) return true;
  }
  return false;
}

}  // namespace weir
