/// What a command declares, and the manual page and completion that are made from it.
#pragma once

#include <span>
#include <string_view>

#include "cli/command.hpp"

namespace weir::cli {

inline constexpr std::string_view purpose =
    "tells how fast something is, how sure that figure is, and what limits it";

struct Outline : Arguments {
  explicit Outline(Command& command) : help(command.help()) { command.declare(*this); }

  Command::Help help;
};

/// In the man(7) language. Its date is today's, or that of SOURCE_DATE_EPOCH. The build saves the
/// output of `weir --manual` as weir.1.
std::string manual_page(std::span<const Outline> commands);

/// What may be typed next. The scripts under completions/ ask `weir --complete WORD...`, and so
/// know no command or option themselves.
///
/// `words` follow "weir", and the last is the one being typed. Gives a line for each word that
/// it may become, with its help after a tab if it has any. The line ":files", ":folders", ":hosts"
/// or ":programs" asks the shell to add those.
std::string complete(std::span<const Outline> commands, std::span<const std::string> words);

}  // namespace weir::cli
