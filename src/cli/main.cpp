// Reads the command line, runs one command, and turns errors into exit statuses.

#include <optional>
#include <span>
#include <vector>

#include <fmt/format.h>

#include <weir/environment.hpp>

#include "cli/delivery.hpp"
#include "cli/iperf3_hints.hpp"
#include "cli/outline.hpp"
#include "cli/terminal.hpp"
#include "core/exit_status.hpp"
#include "sweep/spelling.hpp"

namespace weir::cli {
namespace {

using Commands = std::vector<std::unique_ptr<Command>>;

Commands all_commands() {
  Commands commands;
  for (const auto make :
       {throughput_command, latency_command, capacity_command, diagnose_command, fleet_command,
        time_command, compare_command, bisect_command, pipe_command, profile_command, sweep_command,
        serve_command, iperf3_command, env_command, report_command}) {
    commands.push_back(make());
  }
  return commands;
}

std::vector<Outline> outlines_of(const Commands& commands) {
  std::vector<Outline> outlines;
  for (const auto& command : commands) outlines.emplace_back(*command);
  return outlines;
}

/// The first sentence of each command's summary, and its first example.
std::string overview(const Commands& commands) {
  std::string summaries;
  std::string examples;
  for (const auto& command : commands) {
    const Command::Help help = command->help();
    summaries +=
        fmt::format("  {:<12}{}\n", help.name, help.summary.substr(0, help.summary.find(". ")));
    examples += help.examples.substr(0, help.examples.find('\n')) + '\n';
  }
  return fmt::format(
      "Weir {}.\n\nUsage: weir COMMAND [OPTIONS]\n       weir --help | --version\n\n"
      "Commands:\n{}\nExamples:\n{}\n"
      "weir COMMAND --help gives a command's options and more examples; man weir has them all.\n"
      "Exit status: 0 valid; 1 a regression or an invalid run; 2 bad input; 3 could not measure.\n",
      purpose, summaries, examples);
}

/// The answer to a command line that is about the program, and not for one of its commands.
std::optional<std::string> about(const Commands& commands, std::span<const std::string> words) {
  const std::string& first = words.front();
  if (first == "--help" || first == "-h" || first == "help") return overview(commands);
  if (first == "--version") return fmt::format("weir {}\n", version());
  if (first == "--manual") return manual_page(outlines_of(commands));
  if (first == "--complete") return complete(outlines_of(commands), words.subspan(1));
  return std::nullopt;
}

Command& find_command(const Commands& commands, const std::string& name) {
  std::vector<std::string> names;
  for (const auto& command : commands) {
    if (names.emplace_back(command->help().name) == name) return *command;
  }
  std::string hint = iperf3_hint(name);
  if (hint.empty()) hint = sweep::suggest(name, names, "; see weir --help");
  throw InputError(fmt::format("\"{}\" is not a command{}", name, hint));
}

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

/// `words` follow the command's name. Runs it or, for --help, prints its help. Throws InputError.
Exit run_command(Command& command, std::span<const std::string> words) {
  const auto [name, summary, examples] = command.help();
  Arguments arguments;
  command.declare(arguments);
  if (asks_for_help(arguments, words)) {
    if (command.speaks()) print(describe_usage(arguments, "weir " + name, summary, examples));
    return Exit::valid;
  }
  if (const std::optional<Exit> status = command.run_words(words)) return *status;
  try {
    keep_typed_command(name, set_options(arguments, with_positionals(arguments, words)));
  } catch (const InputError& error) {
    return command.refuse(error);
  }
  return command.run();
}

Exit run(std::vector<std::string> words) {
  const Commands commands = all_commands();
  if (words.empty()) {
    print_error(overview(commands));
    return Exit::bad_input;
  }
  if (words.size() > 1 && words[0] == "help" && !words[1].starts_with('-')) {
    words = {words[1], "--help"};
  }
  if (const auto answer = about(commands, words)) {
    print(*answer);
    return Exit::valid;
  }
  return run_command(find_command(commands, words.front()), std::span{words}.subspan(1));
}

}  // namespace
}  // namespace weir::cli

int main(int argc, char** argv) {
  weir::cli::prepare_process();
  try {
    std::vector<std::string> words(argv + std::min(argc, 1), argv + argc);
    if (argc > 0 && ("/" + std::string{argv[0]}).ends_with("/iperf3"))
      words.insert(words.begin(), "iperf3");
    return static_cast<int>(weir::cli::run(std::move(words)));
  } catch (const std::exception& error) {
    weir::cli::complain(error.what());
    return weir::exit_status(error);
  }
}
