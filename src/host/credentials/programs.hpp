/// What takes a password only in some programs: elsewhere -p is a port.
#pragma once

#include <string_view>
#include <vector>

namespace weir::host {

struct PasswordOption;

/// Follows the commands of a text. It is shown each word and each separator, in order.
class ProgramPasswords {
 public:
  explicit ProgramPasswords(std::string_view text) : text_(text) {}

  /// The password that this word of the text introduces, or nothing. `before` is the byte before
  /// it.
  std::string_view after(std::string_view word, char before);
  /// A "|", ";", "&" or line end, which ends the command unless it is inside an argument.
  void separate(const char* at);

 private:
  void note_program(std::string_view word);

  std::string_view text_;
  /// Of each such program that this command has named.
  std::vector<const PasswordOption*> options_;
  /// How far the command has been looked through for quotes, and the one that is open there.
  const char* looked_to_ = nullptr;
  char open_quote_ = ' ';
};

}  // namespace weir::host
