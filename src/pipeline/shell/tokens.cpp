#include "pipeline/shell/tokens.hpp"

#include <algorithm>
#include <array>
#include <string>
#include <utility>

#include <fmt/format.h>

#include "core/require.hpp"
#include "pipeline/shell/script.hpp"

namespace weir::pipeline::shell {
namespace {

constexpr std::size_t npos = std::string_view::npos;

/// Each word that opens a construct, and the word that closes it.
constexpr std::array<std::pair<std::string_view, std::string_view>, 8> constructs{
    {{"{", "}"},
     {"if", "fi"},
     {"case", "esac"},
     {"[[", "]]"},
     {"for", "done"},
     {"while", "done"},
     {"until", "done"},
     {"select", "done"}}};
constexpr std::array<std::string_view, 11> words_before_a_command{
    "{", "if", "then", "elif", "else", "while", "until", "do", "!", "time", "coproc"};
/// Longest first.
constexpr std::array<std::string_view, 22> operators{
    ";;&", "<<<", "<<-", "&>>", ";;", ";&", "||", "|&", "&&", "&>", "<<",
    "<&",  ">&",  ">|",  ">>",  ";",  "|",  "&",  "<",  ">",  ")",  "\n"};

bool is_in(char byte, std::string_view set) { return set.find(byte) != npos; }

/// Follows the reserved words of one list of commands.
class Grammar {
 public:
  [[nodiscard]] bool is_nested() const { return !closers_.empty(); }
  [[nodiscard]] std::string_view awaited() const { return is_nested() ? closers_.back() : ""; }

  void word(std::string_view text) {
    const std::string_view before = std::exchange(previous_, text);
    const bool is_first = std::exchange(at_command_, false);
    if (awaited() == "]]") {
      if (text == "]]") close();
    } else if (in_pattern_) {
      // The subject and "in" come before the first pattern.
      if (text == "esac" && (is_first || before == "in")) close();
    } else if (is_first && text == awaited()) {
      close();
    } else if (is_first) {
      const auto* opened = std::ranges::find(constructs, text, [](auto one) { return one.first; });
      if (opened != constructs.end()) closers_.push_back(opened->second);
      in_pattern_ = text == "case";
      at_command_ = std::ranges::count(words_before_a_command, text) > 0 ||
                    (before == "time" && text == "-p") || text.starts_with("((") ||
                    text.ends_with("()");
    } else {
      at_command_ = before == "function" || (before == "for" && text.starts_with("((")) ||
                    (text == "do" && awaited() == "done" && names_loop_variable_);
    }
    names_loop_variable_ = before == "for" || before == "select";
  }

  /// False for a ")" that closes nothing here.
  bool symbol(std::string_view text) {
    previous_ = text;
    at_command_ = !is_in(text.front(), "<>") && !text.starts_with("&>");
    if (in_pattern_) {
      in_pattern_ = text != ")";
      at_command_ = text != "|" && text != "(";
    } else if (text == "(") {
      closers_.emplace_back(")");
    } else if (text == ")") {
      if (awaited() != ")") return false;
      close();
    } else if (text.starts_with(";") && text.size() > 1) {
      in_pattern_ = awaited() == "esac";
    }
    return true;
  }

 private:
  void close() {
    closers_.pop_back();
    in_pattern_ = false;
    at_command_ = true;
  }

  std::vector<std::string_view> closers_;
  std::string_view previous_;
  bool at_command_ = true;
  bool in_pattern_ = false;
  bool names_loop_variable_ = false;
};

class Scanner {
 public:
  explicit Scanner(std::string_view text) : text_(text) {}

  /// To the end of the text, or past the ")" of a substitution.
  std::vector<Token> commands(bool in_substitution) {
    std::vector<Token> tokens;
    Grammar grammar;
    while (skip_blanks()) {
      const bool was_nested = grammar.is_nested();
      const std::size_t start = at_;
      const std::string_view symbol = take_symbol(grammar.awaited() == "]]");
      if (symbol.empty()) {
        grammar.word(take_word(grammar.awaited() == "]]"));
      } else if (!grammar.symbol(symbol)) {
        require(in_substitution && !was_nested, "the pipeline has a \")\" that closes nothing");
        return tokens;
      }
      tokens.push_back(
          {kind_of(symbol), text_.substr(start, at_ - start), was_nested || grammar.is_nested()});
      if (symbol == "<<" || symbol == "<<-") expect_document(symbol == "<<-");
      if (symbol == "\n") skip_documents();
    }
    if (grammar.is_nested() || in_substitution)
      lacks(grammar.is_nested() ? grammar.awaited() : ")");
    return tokens;
  }

 private:
  static Token::Kind kind_of(std::string_view symbol) {
    return symbol == "|" || symbol == "|&"    ? Token::Kind::pipe
           : symbol == "&&" || symbol == "||" ? Token::Kind::and_or
           : symbol == "&"                    ? Token::Kind::background
           : symbol == ";" || symbol == "\n"  ? Token::Kind::end_of_list
                                              : Token::Kind::word;
  }

  [[noreturn]] static void lacks(std::string_view closer) {
    throw InputError(fmt::format("the pipeline lacks a closing {}", closer));
  }

  [[nodiscard]] bool sees(std::string_view what) const {
    return at_ < text_.size() && text_.substr(at_).starts_with(what);
  }
  bool takes(std::string_view what) { return sees(what) && (at_ += what.size()) > 0; }

  /// And a comment. False at the end.
  bool skip_blanks() {
    while (takes(" ") || takes("\t") || takes("\\\n")) continue;
    if (sees("#")) at_ = std::min(text_.find('\n', at_), text_.size());
    return at_ < text_.size();
  }

  std::string_view take_symbol(bool in_test) {
    if (in_test) return takes("\n") ? "\n" : "";
    if (sees("((") || sees("<(") || sees(">(")) return "";
    if (takes("(")) return "(";
    const auto* found = std::ranges::find_if(operators, [&](auto one) { return takes(one); });
    return found != operators.end() ? *found : "";
  }

  /// Within [[ ]], operators belong to the test.
  std::string_view take_word(bool in_test) {
    const std::size_t start = at_;
    while (at_ < text_.size() && !is_in(text_[at_], " \t\n")) {
      if (in_test && text_.substr(start, at_ - start) == "]]") break;
      if (takes("<(") || takes(">(")) {
        nest([&] { commands(true); });
      } else if (!in_test && (is_in(text_[at_], "|&;<>)") ||
                              (sees("(") && opens_subshell(text_.substr(start, at_ - start))))) {
        break;
      } else if (takes("(")) {
        skip_to(')', Quotes::all);  // Arithmetic, an array, a pattern, or a function's "()".
      } else {
        skip_part(Quotes::all);
      }
    }
    return text_.substr(start, at_ - start);
  }

  static bool opens_subshell(std::string_view after) {
    return after != "!" && std::ranges::count(words_before_a_command, after) > 0;
  }

  enum class Quotes { none, in_double, all };

  /// One character, or a whole quote or substitution.
  void skip_part(Quotes quotes) {
    if (takes("\\")) {
      at_ = std::min(at_ + 1, text_.size());
    } else if (quotes == Quotes::none) {
      ++at_;
    } else if (takes("$((")) {
      --at_;
      skip_to(')', Quotes::all);
    } else if (takes("$(")) {
      nest([&] { commands(true); });
    } else if (takes("${")) {
      skip_to('}', quotes);
    } else if (takes("`")) {
      skip_to('`', Quotes::none);
    } else if (takes("\"")) {
      skip_to('"', Quotes::in_double);
    } else if (quotes == Quotes::all && takes("$'")) {
      skip_to('\'', Quotes::none);
    } else if (quotes == Quotes::all && takes("'")) {
      const std::size_t end = text_.find('\'', at_);
      if (end == npos) lacks("'");
      at_ = end + 1;
    } else {
      at_ += sees("$$") ? 2U : 1U;
    }
  }

  void skip_to(char closer, Quotes quotes) {
    nest([&] {
      while (!takes({&closer, 1})) {
        if (at_ >= text_.size()) lacks({&closer, 1});
        if (closer == ')' && takes("(")) {
          skip_to(')', quotes);
        } else {
          skip_part(quotes);
        }
      }
    });
  }

  template <class Scan>
  void nest(Scan scan) {
    if (++depth_ > max_nesting) {
      throw InputError(fmt::format("the pipeline is nested more than {} deep", max_nesting));
    }
    scan();
    --depth_;
  }

  void expect_document(bool strips_tabs) {
    const std::size_t start = at_;
    skip_blanks();
    std::string last_line{take_word(false)};
    std::erase_if(last_line, [](char byte) { return is_in(byte, "'\"\\"); });
    documents_.emplace_back(std::move(last_line), strips_tabs);
    at_ = start;
  }

  void skip_documents() {
    for (const auto& [last_line, strips_tabs] : std::exchange(documents_, {})) {
      while (at_ < text_.size()) {
        while (strips_tabs && takes("\t")) continue;
        const std::string_view line = text_.substr(at_, text_.find('\n', at_) - at_);
        at_ = std::min(at_ + line.size() + 1, text_.size());
        if (line == last_line) break;
      }
    }
  }

  std::string_view text_;
  std::size_t at_ = 0;
  std::size_t depth_ = 0;
  /// Here-documents that begin on the next line.
  std::vector<std::pair<std::string, bool>> documents_;
};

}  // namespace

std::vector<Token> tokens_of(std::string_view script) { return Scanner{script}.commands(false); }

}  // namespace weir::pipeline::shell
