#include "pipeline/shell/script.hpp"

#include <algorithm>
#include <span>

#include <fmt/format.h>

#include "core/require.hpp"
#include "pipeline/shell/tokens.hpp"

namespace weir::pipeline::shell {
namespace {

using Tokens = std::span<const Token>;

bool is(const Token& token, Token::Kind kind) { return !token.nested && token.kind == kind; }

/// A line end becomes the ";" that it stands for.
std::string name_of(Tokens tokens) {
  std::string name;
  const Token* previous = nullptr;
  bool after_line_end = false;
  for (const Token& token : tokens) {
    if (token.text == "\n") {
      after_line_end = true;
      continue;
    }
    if (previous != nullptr) {
      const std::string_view last = previous->text;
      const bool opens = last == "do" || last == "then" || last == "else" || last == "in" ||
                         last == "{" || last == "(" || last == ";;";
      if (after_line_end && previous->kind == Token::Kind::word && !opens) name += ';';
      if (last.data() + last.size() != token.text.data()) name += ' ';
    }
    name += token.text;
    previous = &token;
    after_line_end = false;
  }
  std::ranges::replace_if(
      name, [](char byte) { return byte == '\n' || byte == '\t'; }, ' ');
  return name;
}

StageText stage_of(Tokens tokens) {
  StageText stage{name_of(tokens)};
  const auto is_assignment = [](const Token& token) {
    return token.text.find('=') != std::string_view::npos;
  };
  if (const auto first = std::ranges::find_if_not(tokens, is_assignment); first != tokens.end()) {
    stage.program = first->text.substr(first->text.rfind('/') + 1);
  }
  for (const Token& token : tokens) {
    stage.redirects_input |= token.text.starts_with('<');
    stage.redirects_output |= token.text.starts_with('>') || token.text.starts_with("&>");
  }
  return stage;
}

/// These words belong to the whole pipeline, not to its first stage.
Tokens without_prefixes(Tokens tokens) {
  bool timed = false;
  while (tokens.size() > 1) {
    const std::string_view word = tokens.front().text;
    if (word != "!" && word != "time" && !(timed && word == "-p")) break;
    timed = word == "time";
    tokens = tokens.subspan(1);
  }
  return tokens;
}

/// Takes the stages of the first pipeline from `rest`, and leaves what ends it.
std::vector<StageText> take_pipeline(Tokens& rest) {
  const auto ends_stage = [](const Token& token) {
    return !token.nested && token.kind != Token::Kind::word;
  };
  std::vector<StageText> stages;
  rest = without_prefixes(rest);
  while (true) {
    const auto end = std::ranges::find_if(rest, ends_stage);
    const bool goes_on = end != rest.end() && end->kind == Token::Kind::pipe;
    require(end != rest.begin() || (stages.empty() && !goes_on),
            "the pipeline has a \"|\" with no command on one side");
    stages.push_back(stage_of({rest.begin(), end}));
    rest = {end, rest.end()};
    if (!goes_on) return stages;
    do rest = rest.subspan(1);
    while (!rest.empty() && rest.front().text == "\n");
  }
}

bool is_in_background(Tokens after) {
  for (const Token& token : after) {
    if (is(token, Token::Kind::background)) return true;
    if (is(token, Token::Kind::end_of_list)) break;
  }
  return false;
}

}  // namespace

std::vector<StageText> stages_of(std::string_view script) {
  require(script.size() <= max_script_bytes,
          "the pipeline is longer than 128 KiB, the most that a shell can be given");
  require(script.find('\0') == std::string_view::npos, "the pipeline has a NUL character in it");
  const std::vector<Token> tokens = tokens_of(script);
  std::vector<StageText> found;
  std::size_t count = 0;
  bool in_background = false;
  for (Tokens rest = tokens; !rest.empty(); rest = rest.subspan(rest.empty() ? 0 : 1)) {
    std::vector<StageText> stages = take_pipeline(rest);
    if (stages.size() < 2) continue;
    ++count;
    in_background = is_in_background(rest);
    found = std::move(stages);
  }
  require(count != 1 || !in_background,
          "the pipeline would run in the background; leave out the &");
  if (count != 1) found = {stage_of(tokens)};
  require(!found.front().name.empty(), "the pipeline is empty");
  require(
      found.size() <= max_script_stages,
      fmt::format("the pipeline has {} stages; the most is {}", found.size(), max_script_stages));
  return found;
}

}  // namespace weir::pipeline::shell
