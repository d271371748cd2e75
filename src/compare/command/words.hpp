/// A command line as the words of a program, so that it can run without a shell.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace weir::compare {

struct LineWords {
  std::vector<std::string> words;
  /// Whether a shell would do no more with the line than to split it so.
  bool is_plain = true;
  bool has_open_quote = false;
};

/// By a shell's rules for blanks, quotes and backslashes. Nothing is expanded.
LineWords split_line(std::string_view line);

}  // namespace weir::compare
