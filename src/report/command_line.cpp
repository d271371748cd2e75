#include "report/command_line.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "core/printable.hpp"
#include "report/kinds.hpp"
#include "report/planned_runs.hpp"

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

/// What follows "--" is another program's.
std::vector<std::string> without_outputs(const std::vector<std::string>& words) {
  static constexpr std::array<std::string_view, 4> saving{"--out", "--hgrm", "--benchmark_out",
                                                          "--benchmark_out_format"};
  std::vector<std::string> kept;
  auto word = words.begin();
  for (; word != words.end() && *word != "--"; ++word) {
    if (*word == "--force") continue;
    const std::size_t equals = word->find('=');
    if (std::ranges::count(saving, word->substr(0, equals)) == 0) {
      kept.push_back(*word);
    } else if (equals == std::string::npos && word + 1 != words.end()) {
      ++word;
    }
  }
  kept.insert(kept.end(), word, words.end());
  return kept;
}

}  // namespace

std::string shell_line(const std::vector<std::string>& words) {
  std::string line;
  for (const std::string& word : words) {
    line += line.empty() ? quoted(word, true) : ' ' + quoted(word, false);
  }
  return line;
}

std::string rerun_command(const Run& run) {
  const KnownKind* kind = find_kind(run.kind);
  std::vector<std::string> words = shared_details().command.of(run);
  if (kind == nullptr || words.empty()) return shell_line(words);
  // A plan saves for its cells, so there such an option is the program's own.
  if (!is_planned(run) && !kind->command_saves_nothing) words = without_outputs(words);
  if (kind->command != nullptr) words = kind->command(run, std::move(words));
  return shell_line(words);
}

}  // namespace weir::report
