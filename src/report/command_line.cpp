#include "report/command_line.hpp"

#include <algorithm>

#include <fmt/core.h>

#include "core/printable.hpp"
#include "report/lookup.hpp"

namespace weir::report {
namespace {

bool is_plain(char byte) {
  return (byte >= 'a' && byte <= 'z') || (byte >= 'A' && byte <= 'Z') ||
         (byte >= '0' && byte <= '9') ||
         std::string_view{"%+,-./:=@_"}.find(byte) != std::string_view::npos;
}

/// Bash's $'...', the only quoting that keeps a line end off the line.
std::string shell_escaped(std::string_view word) {
  std::string text = "$'";
  for (const char byte : word) {
    text += is_plain(byte) ? std::string(1, byte)
                           : fmt::format("\\x{:02x}", static_cast<unsigned char>(byte));
  }
  return text + '\'';
}

std::string quoted(std::string_view word, bool is_first) {
  const bool would_assign = is_first && word.find('=') != std::string_view::npos;
  if (!word.empty() && !would_assign && std::ranges::all_of(word, is_plain)) {
    return std::string{word};
  }
  if (printable(word) != word) return shell_escaped(word);
  std::string text = "'";
  for (const char byte : word) text += byte == '\'' ? "'\\''" : std::string(1, byte);
  return text + '\'';
}

}  // namespace

std::string command_line(const Run& run) {
  std::string line;
  for (const Value& word : list_at(run.details, "command")) {
    const auto* text = std::get_if<std::string>(&word.data());
    if (text == nullptr) return "";
    line += line.empty() ? quoted(*text, true) : ' ' + quoted(*text, false);
  }
  return line;
}

}  // namespace weir::report
