#include "compare/command/words.hpp"

#include <optional>
#include <utility>

namespace weir::compare {
namespace {

bool is_one_of(char byte, std::string_view bytes) { return bytes.find(byte) != bytes.npos; }

/// Those that mean something to a shell inside `quote`, or with '\0' outside any.
std::string_view special_bytes(char quote) {
  if (quote == '\'') return "";
  return quote == '"' ? "$`" : "$`#*?[|&;<>(){}~!\n";
}

}  // namespace

LineWords split_line(std::string_view line) {
  LineWords split;
  std::optional<std::string> word;
  char quote = '\0';
  for (std::size_t at = 0; at < line.size(); ++at) {
    const char byte = line[at];
    split.is_plain = split.is_plain && !is_one_of(byte, special_bytes(quote));
    const bool escapes = byte == '\\' && quote != '\'' && at + 1 < line.size() &&
                         (quote == '\0' || is_one_of(line[at + 1], "$`\"\\\n"));
    if (escapes && line[++at] == '\n') continue;
    if (quote == '\0' && is_one_of(byte, " \t\n")) {
      if (word) split.words.push_back(*std::exchange(word, std::nullopt));
      continue;
    }
    if (!word) word.emplace();
    if (quote == '\0' ? is_one_of(byte, "'\"") : byte == quote) {
      quote = quote == '\0' ? byte : '\0';
    } else {
      *word += line[at];
    }
  }
  if (word) split.words.push_back(*word);
  split.has_open_quote = quote != '\0';
  split.is_plain = split.is_plain && !split.has_open_quote;
  return split;
}

}  // namespace weir::compare
