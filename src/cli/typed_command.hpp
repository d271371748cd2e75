/// What was typed, kept so that a result can say how to take it again.
#pragma once

#include <optional>
#include <vector>

#include "cli/command.hpp"

namespace weir::cli {

/// The heading of the options that only say where a result goes. They are not kept.
inline constexpr const char* output_group = "Output";

/// These give a setter that also keeps the argument. `names` are as for Arguments::option().
Arguments::Setter keeping(const std::string& group, const std::string& names,
                          Arguments::Setter set);
std::function<void()> keeping(const std::string& group, const std::string& names,
                              std::function<void()> set);
void keep_command_name(std::string name);

/// "weir", the command, and its arguments by their long names, in the order declared.
std::vector<std::string> typed_command();
/// The value of an option, by its long name, or of a positional argument.
std::optional<std::string> typed_value(const std::string& name);

}  // namespace weir::cli
