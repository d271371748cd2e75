#include "cli/command_line.hpp"

#include <fmt/core.h>

#include "cli/terminal.hpp"
#include "cli/typed_command.hpp"
#include "core/command_words.hpp"

namespace weir::cli {
namespace {

std::vector<GivenOption> with_positionals(const Arguments& arguments,
                                          std::span<const std::string> words) {
  auto [given, others] = sort_words(arguments, words);
  auto next = others.begin();
  for (const DeclaredOption& option : arguments.options()) {
    while (option.is_positional() && next != others.end()) {
      given.push_back({&option, *next++});
      if (!option.repeats) break;
    }
  }
  if (next == others.end()) return given;
  throw InputError(fmt::format("the argument \"{}\" was not expected; see --help", *next));
}

}  // namespace

Exit run_command(Command& command, std::span<const std::string> words) {
  const auto [name, summary, examples] = command.help();
  Arguments arguments;
  command.declare(arguments);
  if (asks_for_help(arguments, words)) {
    if (command.speaks()) print(describe_usage(arguments, "weir " + name, summary, examples));
    return Exit::valid;
  }
  try {
    keep_typed_command(name, set_options(arguments, with_positionals(arguments, words)));
  } catch (const InputError& error) {
    return command.refuse(error);
  }
  return command.run();
}

}  // namespace weir::cli
