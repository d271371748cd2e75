/// What was typed, kept so that a result can say how to take it again.
#pragma once

#include <optional>
#include <vector>

#include "core/command_words.hpp"

namespace weir::cli {

/// It leaves out the options of the output group.
void keep_typed_command(const std::string& name, std::span<const GivenOption> given);

/// "weir", the command, and its arguments by their long names, in the order declared.
std::vector<std::string> typed_command();
/// The value of an option, by its long name, or of a positional argument.
std::optional<std::string> typed_value(const std::string& name);

}  // namespace weir::cli
