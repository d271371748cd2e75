/// The text of a shell pipeline, and the quoting of a command that a report shows. No shell is run.
#pragma once

#include <vector>

#include "compare/command/words.hpp"
#include "oracle.hpp"
#include "pipeline/shell/script.hpp"
#include "pipeline/shell/tokens.hpp"
#include "report/command_line.hpp"

namespace weir::fuzz::shell {

using pipeline::shell::stages_of;
using pipeline::shell::StageText;
using pipeline::shell::Token;
using pipeline::shell::tokens_of;

inline constexpr unsigned structured_eighths = 1;

inline void check_stages(std::string_view script) {
  std::vector<StageText> stages;
  if (!accepts([&] { stages = stages_of(script); })) return;
  const char* end = script.data();
  for (const Token& token : tokens_of(script)) {
    expect(!token.text.empty() && token.text.data() >= end, "tokens follow one another");
    end = token.text.data() + token.text.size();
  }
  expect(end <= script.data() + script.size(), "tokens lie within the text");
  for (const StageText& stage : stages) {
    expect(!stage.name.empty() && stage.name.find('\n') == std::string::npos, "a name is a line");
  }
  const std::vector<StageText> later = stages_of(" # a | b\n" + std::string{script});
  expect(std::ranges::equal(stages, later, {}, &StageText::name, &StageText::name),
         "a comment changes no stage");
}

/// What a shell makes of one word that has no expansions.
inline std::string unquoted(std::string_view word) {
  std::string text;
  if (word.starts_with("$'")) {
    for (word = word.substr(2, word.size() - 3); !word.empty(); word.remove_prefix(2)) {
      text += take_until(word, "\\x");
      if (word.empty()) break;
      text += static_cast<char>(std::stoi(std::string{word.substr(0, 2)}, nullptr, 16));
    }
    return text;
  }
  bool quoted = false;
  for (std::size_t at = 0; at < word.size(); ++at) {
    if (word[at] == '\'') {
      quoted = !quoted;
    } else if (!quoted && word[at] == '\\') {
      text += word.at(++at);
    } else {
      expect(quoted || std::string_view{"\"$`*?[{~!#"}.find(word[at]) == std::string_view::npos,
             "nothing is left for the shell to expand");
      text += word[at];
    }
  }
  return text;
}

inline void check_quoting(std::string_view word) {
  const std::string line = report::shell_line({"echo", std::string{word}});
  expect(printable(line) == line, "a command is one harmless line");
  const std::vector<Token> tokens = tokens_of(line);
  expect(tokens.size() == 2 && unquoted(tokens.back().text) == word, "an argument stays itself");
}

inline void check_words(std::string_view line) {
  std::string quoted;
  const std::vector<std::string> words = compare::split_line(line).words;
  for (const std::string& word : words) {
    quoted += " '";
    for (const char byte : word) quoted += byte == '\'' ? R"('\'')" : std::string{byte};
    quoted += '\'';
  }
  const compare::LineWords again = compare::split_line(quoted);
  expect(again.is_plain && again.words == words, "quoted words are plain, and stay themselves");
}

inline void run(std::string_view input) {
  check_words(input);
  check_stages(input);
  check_quoting(input.substr(0, 32));
}

}  // namespace weir::fuzz::shell
