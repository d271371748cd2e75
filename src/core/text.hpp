/// Taking text apart, whoever wrote it. Nothing here depends on the locale.
#pragma once

#include <charconv>
#include <optional>
#include <string_view>
#include <vector>

namespace weir {

/// Without the spaces, tabs and line ends around it.
std::string_view trimmed(std::string_view text);
/// Without the byte-order mark that some editors put before UTF-8.
std::string_view without_bom(std::string_view text);

/// Without the empty parts.
std::vector<std::string_view> split(std::string_view text, std::string_view separators = " \t");
bool has_word(std::string_view text, std::string_view word, std::string_view separators = " \t");

/// Nothing unless all of the text is one number that fits. `format` is as for std::from_chars.
template <class Number>
std::optional<Number> parse_number(std::string_view text, auto... format) {
  Number number{};
  const auto [end, error] = std::from_chars(text.begin(), text.end(), number, format...);
  return error == std::errc{} && end == text.end() ? std::optional{number} : std::nullopt;
}

}  // namespace weir
