#include "micro/session/options.hpp"

#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include <fmt/format.h>

#include "core/printable.hpp"
#include "core/require.hpp"
#include "micro/session/flags.hpp"
#include "report/file.hpp"

namespace weir::micro {
namespace {

/// A flag beats its variable, but adds to one that holds a list.
std::vector<GivenOption> after_variables(const Arguments& flags,
                                         std::span<const GivenOption> typed) {
  std::vector<GivenOption> all;
  for (const DeclaredOption& flag : flags.options()) {
    const bool is_typed = std::ranges::count(typed, &flag, &GivenOption::option) > 0;
    if (is_typed && !flag.placeholder.ends_with(',')) continue;
    const std::string variable = spell(flag.name(), Spelling::variable);
    const char* value = std::getenv(variable.c_str());
    if (value != nullptr && *value != '\0') all.push_back({&flag, value, variable});
  }
  all.insert(all.end(), typed.begin(), typed.end());
  return all;
}

bool is_stdout(const std::string& file) {
  return !file.empty() && report::own_descriptor(file) == STDOUT_FILENO;
}

/// Sets the flags of `group`, or else all. Gives the words after the first that are no flags.
std::vector<std::string> set_flags(std::span<const std::string> arguments, Options& options,
                                   std::optional<std::string_view> group = {}) {
  const auto words = arguments.subspan(arguments.empty() ? 0 : 1);
  const Dialect dialect = options.front == Front::google ? Dialect::google : Dialect::weir;
  const Arguments flags = suite_flags(options);
  options.help = asks_for_help(flags, words, dialect);
  if (options.help) return {words.begin(), words.end()};

  SortedWords sorted = sort_suite_words(flags, words, dialect, options.own_main);
  std::vector<GivenOption> given = after_variables(flags, sorted.given);
  std::erase_if(given, [&](const GivenOption& one) { return group && one.option->group != group; });
  set_options(flags, given);
  const saving::Destination& own = options.destination;
  require(!is_stdout(options.benchmark_out) || (!own.json && !own.takes_stdout()),
          fmt::format("{} and --benchmark_out both ask for the standard output",
                      flag_name(own.json ? "--json" : "--out")));
  return std::move(sorted.others);
}

/// Moves the words that are not Weir's to the front, and returns how many they are.
template <class Word>
std::size_t take_flags(std::span<Word> arguments, Options& options) {
  if (arguments.empty()) return 0;
  const std::vector<std::string> others =
      set_flags(std::vector<std::string>(arguments.begin(), arguments.end()), options);
  std::size_t kept = 1;
  for (std::size_t at = 1; at < arguments.size() && kept <= others.size(); ++at) {
    if (arguments[at] == others[kept - 1]) std::swap(arguments[kept++], arguments[at]);
  }
  return kept;
}

}  // namespace

bool Options::saves_to_stdout() const {
  return destination.takes_stdout() || is_stdout(benchmark_out);
}

Options parse_options(std::vector<std::string>& arguments, Options defaults) {
  arguments.resize(take_flags(std::span{arguments}, defaults));
  return defaults;
}

Options parse_options(int& argc, char** argv, Options defaults) {
  const auto count = static_cast<std::size_t>(argc);
  const std::size_t kept = take_flags(std::span{argv, count}, defaults);
  if (kept < count) argv[kept] = nullptr;
  argc = static_cast<int>(kept);
  return defaults;
}

Options parse_output_options(std::span<const std::string> arguments, Options defaults) {
  set_flags(arguments, defaults, output_group);
  return defaults;
}

std::string describe_flags() {
  Options unused;
  const std::string program = printable(program_invocation_name);
  return describe_usage(
      suite_flags(unused), program,
      "Measures this program's functions with Weir. Each flag has an environment variable too,\n"
      "such as BENCHMARK_FILTER or WEIR_IN_PROCESS. Weir's flags work in any suite when they are\n"
      "written like --weir_in_process.",
      fmt::format("  {0} --benchmark_list_tests\n"
                  "  {0} {1} 0.5% {2} result.json\n"
                  "  {0} --benchmark_filter=-slow --benchmark_repetitions=5",
                  program, flag_name("--precision"), flag_name("--out")));
}

}  // namespace weir::micro
