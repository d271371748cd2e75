#include "pipeline/shell/command_line.hpp"

#include <algorithm>
#include <initializer_list>

namespace weir::pipeline::shell {
namespace {

constexpr std::string_view ellipsis = "…";
/// Whole words only are left out, so that a credential is still found and masked.
constexpr std::size_t longest_line = 100;

std::string_view program_of(const CommandWords& words) {
  if (words.empty()) return {};
  return std::string_view{words.front()}.substr(words.front().rfind('/') + 1);
}

bool runs_one_of(const CommandWords& words, std::initializer_list<std::string_view> names) {
  std::string_view program = program_of(words);
  program = program.substr(0, program.find_last_not_of("0123456789.") + 1);
  return std::ranges::count(names, program) > 0;
}

}  // namespace

ProgramRole role_of(const CommandWords& words) {
  if (runs_one_of(words, {"make", "gmake", "bmake", "ninja", "just"})) return ProgramRole::builder;
  return runs_one_of(words, {"sh", "bash", "dash", "ash", "ksh", "mksh", "zsh", "fish", "tcsh"})
             ? ProgramRole::shell
             : ProgramRole::ordinary;
}

std::string job_of(const CommandWords& words) {
  bool needs_script = role_of(words) == ProgramRole::shell ||
                      runs_one_of(words, {"python", "perl", "ruby", "node", "php", "lua", "luajit",
                                          "java", "awk", "gawk", "mawk", "sed", "jq", "git"});
  std::string job{program_of(words)};
  for (std::size_t at = 1; at < words.size(); ++at) {
    if (words[at].starts_with('-') || std::exchange(needs_script, false)) job += '\0' + words[at];
  }
  return job;
}

CommandWords shared_words(const CommandWords& one, const CommandWords& other) {
  CommandWords shared;
  for (const std::string& word : one) {
    const bool is_shared = shared.empty() || std::ranges::count(other, word) > 0;
    if (is_shared || shared.back() != ellipsis) shared.emplace_back(is_shared ? word : ellipsis);
  }
  return shared;
}

std::string line_of(const CommandWords& words) {
  std::string line{program_of(words)};
  for (std::size_t at = 1; at < words.size(); ++at) {
    const std::string& word = words[at];
    if (line.size() + word.size() > longest_line) return line + ' ' + std::string{ellipsis};
    const bool needs_quotes = word.empty() || word.find_first_of(" \t\n") != std::string::npos;
    line += needs_quotes ? " '" + word + '\'' : ' ' + word;
  }
  std::ranges::replace_if(
      line, [](char byte) { return byte == '\n' || byte == '\t'; }, ' ');
  return line;
}

}  // namespace weir::pipeline::shell
