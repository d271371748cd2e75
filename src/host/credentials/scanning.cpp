#include "host/credentials/scanning.hpp"

namespace weir::host {

using std::string_view;

namespace {

constexpr string_view ends_of_value = " \t\r\n\0;|&)<>`"sv;

/// As in ",user=me" and "&page=2".
bool begins_another_setting(string_view text) {
  if (!is_among(text.front(), ",;&")) return false;
  const string_view name = name_at(text.substr(1));
  return !name.empty() && text.substr(1 + name.size()).starts_with('=');
}

/// Of the quote that closes the one which `text` begins with.
std::size_t closing_quote(string_view text) {
  for (std::size_t at = 1; at < text.size() && text[at] != '\0'; ++at) {
    if (text[at] == text.front()) return at;
    if (text[at] == '\\' && text.front() == '"') ++at;
  }
  return string_view::npos;
}

}  // namespace

string_view next_argument(string_view text) {
  text = without_leading(text, " \t");
  while (text.starts_with("\\\n") || text.starts_with("\\\r\n")) {
    text = without_leading(text.substr(text.find('\n') + 1), " \t");
  }
  return text;
}

string_view name_at(string_view text) {
  const auto is_part = [](char byte) {
    return is_letter(byte) || (byte >= '0' && byte <= '9') || is_among(byte, "_-.");
  };
  return {text.begin(), std::ranges::find_if_not(text, is_part)};
}

string_view shell_word(string_view text) {
  // JSON within a shell's double quotes.
  if (text.starts_with("\\\"")) return text.substr(2, text.find("\\\"", 2) - 2);
  const auto ends_at = [&](std::size_t at) {
    return at >= text.size() || is_among(text[at], ends_of_value);
  };
  std::size_t size = 0;
  for (; !ends_at(size) && !begins_another_setting(text.substr(size)); ++size) {
    if (text[size] == '\\' && !text.substr(size).starts_with("\\\"")) {
      ++size;
    } else if (is_among(text[size], quotes)) {
      const std::size_t close = closing_quote(text.substr(size));
      if (size == 0 && close == string_view::npos) return up_to(text.substr(1), "\n\0"sv);
      if (size == 0 && (ends_at(close + 1) || is_among(text[close + 1], ",.}]'\""))) {
        return text.substr(1, close - 1);
      }
      // Then it closes a quote that began before the value.
      if (close == string_view::npos || (size > 0 && ends_at(size + 1))) break;
      size += close;
    }
  }
  return text.substr(0, size);
}

string_view value_at(string_view text, char opener) {
  if (opener != '\0' && !is_among(opener, quotes)) return shell_word(text);
  const string_view whole = text.substr(0, text.find(opener));
  for (std::size_t at = 0; at < whole.size(); ++at) {
    if (begins_another_setting(whole.substr(at))) return whole.substr(0, at);
  }
  return whole;
}

string_view last_argument(string_view text) {
  text = text.substr(0, judged_bytes);
  if (text.starts_with('\0')) {
    text.remove_suffix(text.ends_with('\0') ? 1 : 0);
    return text.substr(text.rfind('\0') + 1);
  }
  string_view last;
  while (text.starts_with(' ') && !(text = next_argument(text)).starts_with("2>")) {
    const string_view word = shell_word(text);
    if (word.empty()) break;
    last = word;
    text = without_leading({word.end(), text.end()}, quotes);
  }
  return last;
}

}  // namespace weir::host
