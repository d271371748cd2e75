/// Gives a command its arguments.
#pragma once

#include <span>
#include <string>

#include "cli/command.hpp"

namespace weir::cli {

/// `words` follow the command's name. Runs it or, for --help, prints its help. Throws InputError.
Exit run_command(Command& command, std::span<const std::string> words);

}  // namespace weir::cli
