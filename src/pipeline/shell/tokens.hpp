/// The tokens of a shell's text, by the rules of POSIX and bash. Quotes and substitutions are parts
/// of a word; comments and the bodies of here-documents are left out.
#pragma once

#include <string_view>
#include <vector>

namespace weir::pipeline::shell {

struct Token {
  enum class Kind {
    word,         ///< And whatever else is part of a command, such as a redirection.
    pipe,         ///< | and |&
    and_or,       ///< && and ||
    background,   ///< &
    end_of_list,  ///< ; and a line end
  };

  Kind kind = Kind::word;
  std::string_view text;
  /// Within, or part of, a subshell, a group, a loop or a condition.
  bool nested = false;
};

/// Throws InputError if a quote or a construct is not closed, or is nested too deeply.
std::vector<Token> tokens_of(std::string_view script);

}  // namespace weir::pipeline::shell
