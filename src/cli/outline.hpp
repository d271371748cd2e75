/// What a command declares, for the manual page and for completion.
#pragma once

#include <string_view>

#include "cli/command.hpp"

namespace weir::cli {

inline constexpr std::string_view purpose =
    "tells how fast something is, how sure that figure is, and what limits it";

struct Outline : Arguments {
  explicit Outline(Command& command) : help(command.help()) { command.declare(*this); }

  Command::Help help;
};

}  // namespace weir::cli
