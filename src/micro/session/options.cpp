#include "micro/session/options.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include <fmt/core.h>

#include "core/printable.hpp"
#include "micro/session/flags.hpp"

namespace weir::micro {
namespace {

/// BENCHMARK_FILTER for Google Benchmark's flags, and WEIR_IN_PROCESS for Weir's own.
std::string variable_of(std::string_view flag) {
  std::string variable = flag.starts_with("--benchmark_") || flag == "--v" ? "" : "WEIR_";
  for (const char letter : flag.substr(2)) {
    variable += letter == '-' || letter == '_' ? '_' : static_cast<char>(letter - 'a' + 'A');
  }
  return variable;
}

/// A flag beats its variable, but adds to one that holds a list.
std::vector<GivenOption> after_variables(const Arguments& flags,
                                         std::span<const GivenOption> typed) {
  std::vector<GivenOption> all;
  for (const DeclaredOption& flag : flags.options()) {
    const bool is_typed = std::ranges::count(typed, &flag, &GivenOption::option) > 0;
    if (is_typed && !flag.placeholder.ends_with(',')) continue;
    const std::string variable = variable_of(flag.name());
    const char* value = std::getenv(variable.c_str());
    if (value != nullptr && *value != '\0') all.push_back({&flag, value, variable});
  }
  all.insert(all.end(), typed.begin(), typed.end());
  return all;
}

/// Moves the words that are not Weir's to the front, and returns how many they are.
template <class Word>
std::size_t take_flags(std::span<Word> arguments, Options& options) {
  if (arguments.empty()) return 0;
  const std::vector<std::string> words(arguments.begin() + 1, arguments.end());
  const Dialect dialect = options.front == Front::google ? Dialect::google : Dialect::weir;
  const Arguments flags = suite_flags(options);
  options.help = asks_for_help(flags, words, dialect);
  if (options.help) return arguments.size();

  const SortedWords sorted = sort_suite_words(flags, words, dialect);
  set_options(flags, after_variables(flags, sorted.given));
  std::size_t kept = 1;
  for (std::size_t at = 1; at < arguments.size() && kept <= sorted.others.size(); ++at) {
    if (arguments[at] == sorted.others[kept - 1]) std::swap(arguments[kept++], arguments[at]);
  }
  return kept;
}

}  // namespace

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

std::string describe_flags() {
  Options unused;
  const std::string program = printable(program_invocation_name);
  return describe_usage(
      suite_flags(unused), program,
      "Measures this program's functions with Weir. Each flag has an environment variable too,\n"
      "such as BENCHMARK_FILTER or WEIR_IN_PROCESS.",
      fmt::format("  {0} --benchmark_list_tests\n"
                  "  {0} --precision 0.5% --out result.json\n"
                  "  {0} --benchmark_filter=-slow --benchmark_repetitions=5",
                  program));
}

}  // namespace weir::micro
