/// What may be typed next. The scripts under completions/ ask `weir --complete WORD...`, and so
/// know no command or option themselves.
#pragma once

#include <span>
#include <string>

#include "cli/outline.hpp"

namespace weir::cli {

/// `words` follow "weir", and the last is the one being typed. Gives a line for each word that
/// it may become, with its help after a tab if it has any. The line ":files", ":folders", ":hosts"
/// or ":programs" asks the shell to add those.
std::string complete(std::span<const Outline> commands, std::span<const std::string> words);

}  // namespace weir::cli
