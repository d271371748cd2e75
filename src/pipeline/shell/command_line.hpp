/// What a process's command line says of it. It is pure.
#pragma once

#include <string>
#include <vector>

namespace weir::pipeline::shell {

using CommandWords = std::vector<std::string>;

enum class ProgramRole {
  ordinary,
  shell,
  /// As make: it runs steps, and its pipes carry only their messages and its tokens.
  builder,
};
ProgramRole role_of(const CommandWords& words);

/// It is the same for commands that do one job on different files: the program with its options,
/// and an interpreter's script.
std::string job_of(const CommandWords& words);

/// The words that both have, with "…" for the others.
CommandWords shared_words(const CommandWords& one, const CommandWords& other);
/// On one line, and without the program's folder.
std::string line_of(const CommandWords& words);

}  // namespace weir::pipeline::shell
