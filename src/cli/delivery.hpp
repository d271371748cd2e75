/// What a command does with its result: it saves it, prints it, and earns an exit status by it.
#pragma once

#include <optional>

#include "cli/command.hpp"
#include "core/command_words.hpp"
#include "saving/destination.hpp"

namespace weir::cli {

using saving::Destination;

/// So that a result can say how to take it again. It leaves out the options of the output group.
void keep_typed_command(const std::string& name, std::span<const GivenOption> given);

/// "weir", the command, and its arguments by their long names, in the order declared.
std::vector<std::string> typed_command();
/// The value of an option, by its long name, or of a positional argument.
std::optional<std::string> typed_value(const std::string& name);

Exit exit_for(const Result& result);
/// One failed run, to stand where a result was to be, so that an older one cannot pass for today's.
Result failure(std::string_view kind, std::string_view name, const std::exception& error);
/// Gives each run the detail `command`: the arguments that take it again.
/// A credential in one of `lines`, which it has run, is masked wherever it was typed.
void add_command(Result& result, std::span<const std::string> lines = {});

/// Runs `save`. If that fails it complains and gives false, so that the caller can still print.
bool try_to(const std::function<void()>& save);

/// Conceals the result, saves it, and prints the document or else its `text`. False if a file was
/// not written.
bool deliver(const Destination& destination, NamedResult& named,
             const std::function<std::string()>& text);
/// Complains, and delivers the failure() of a command that has no other result.
Exit deliver_failure(const Destination& destination, std::string_view kind,
                     const std::exception& error);

}  // namespace weir::cli
