/// Finds the ends of words and values in a text that need not be well formed: a shell's text,
/// prose, or arguments with a NUL around each.
#pragma once

#include <algorithm>
#include <string_view>

namespace weir::host {

using namespace std::string_view_literals;

inline constexpr std::string_view ends_of_argument = " \t\r\n\0"sv;
inline constexpr std::string_view quotes = "'\"";
/// A value is judged by its beginning, so that the search takes linear time on any text.
inline constexpr std::size_t judged_bytes = 512;

/// For so few bytes this is several times faster than the calls of memchr() that find() makes.
inline bool is_among(char byte, std::string_view bytes) {
  return std::ranges::find(bytes, byte) != bytes.end();
}
inline bool is_letter(char byte) {
  return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z');
}

inline std::string_view up_to(std::string_view text, std::string_view ends) {
  return text.substr(0, text.find_first_of(ends));
}
inline std::string_view without_leading(std::string_view text, std::string_view bytes) {
  while (!text.empty() && is_among(text.front(), bytes)) text.remove_prefix(1);
  return text;
}

/// Past blanks, and line ends that a backslash continues.
std::string_view next_argument(std::string_view text);
/// The letters, digits, "_", "-" and "." that `text` begins with.
std::string_view name_at(std::string_view text);
/// The word that a shell would read at the start of `text`, without quotes around all of it.
std::string_view shell_word(std::string_view text);
/// The value that `text` begins with. `opener` is the byte before its argument: between NULs or
/// quotes, a space or a "|" is part of it.
std::string_view value_at(std::string_view text, char opener);
/// The last argument of the command that `text` is the rest of, before any redirection.
std::string_view last_argument(std::string_view text);

}  // namespace weir::host
