/// Reads a command line by its declarations, for the command and for suites alike. CLI11's header,
/// which takes many seconds to compile, stays in command_words.cpp.
#pragma once

#include <span>
#include <string>
#include <vector>

#include "core/arguments.hpp"
#include "core/flag_name.hpp"

namespace weir {

enum class Dialect {
  weir,
  /// Google Benchmark's. Unknown flags, "-h" and "--" are left to the program, and a switch takes
  /// any value.
  google,
};

struct GivenOption {
  const DeclaredOption* option;
  std::string value;
  /// What gave it, for a message: its long name, or a variable.
  std::string source = flag_name(option->name());
};

struct SortedWords {
  std::vector<GivenOption> given;
  /// The words that are no option or value, in order.
  std::vector<std::string> others;
};

bool asks_for_help(const Arguments& arguments, std::span<const std::string> words,
                   Dialect dialect = Dialect::weir);
/// `examples` are one to a line. The options are spelt as flag_name() does.
std::string describe_usage(const Arguments& arguments, const std::string& program,
                           const std::string& summary, const std::string& examples);

/// Sets nothing yet. Throws InputError for an unknown flag, or a value that is missing or is
/// another option.
SortedWords sort_words(const Arguments& arguments, std::span<const std::string> words,
                       Dialect dialect = Dialect::weir);

/// Sets the options, and returns the values that counted, in the order declared. Throws InputError.
std::vector<GivenOption> set_options(const Arguments& arguments,
                                     std::span<const GivenOption> given);

/// An option whose placeholder has several words, as "NAME MIN MAX" has, takes so many. They come
/// as one value, which this takes apart.
std::vector<std::string> words_of_value(const std::string& value);

/// As in Google Benchmark, whatever is not a kind of "no".
bool is_yes(std::string_view typed);

}  // namespace weir
