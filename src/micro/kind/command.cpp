#include "micro/kind/command.hpp"

#include <algorithm>
#include <array>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/kind.hpp"
#include "micro/filter/filter.hpp"
#include "micro/kind/keys.hpp"
#include "micro/session/flags.hpp"

namespace weir::micro {
namespace {

/// A sweep's cell without --json gave Google's format, which does not tell. Its words are then
/// best left as they are.
bool has_own_main(const Run& run) {
  return micro_kind().own_main.of(run) ||
         (Node{run.details}["cell"].exists() &&
          std::ranges::count(shared_details().command.of(run), "--json") == 0);
}

/// Words that no suite would take, as a wrapper's may be, are all the program's.
SortedWords sorted_words(const Run& run, std::span<const std::string> words) try {
  static Options unused;
  static const Arguments flags = suite_flags(unused);
  return sort_suite_words(flags, words, Dialect::google, has_own_main(run));
} catch (const InputError&) {
  return {.others = {words.begin(), words.end()}};
}

/// In a sweep the name of its cell comes first, as in "section/size:64/".
std::string_view own_name(const Run& run) {
  std::string_view name = run.name;
  const auto skip = [&](const std::string& part) {
    if (name.starts_with(part)) name.remove_prefix(part.size());
  };
  const Node cell = Node{run.details}["cell"];
  if (cell.exists()) skip(cell["section"].text() + '/');
  for (const auto& [key, value] : cell["values"].entries()) {
    skip(fmt::format("{}:{}/", key, value.text()));
  }
  return name;
}

/// The suite knows "name #2" as "name", unless that is really its name.
std::string case_pattern(std::string_view name) {
  const std::size_t mark = name.rfind(" #");
  if (mark == std::string_view::npos || name.find_last_not_of("0123456789") != mark + 1) {
    return literal_pattern(name);
  }
  return fmt::format("{}({})?", literal_pattern(name.substr(0, mark)), name.substr(mark));
}

std::vector<std::string> command_for_cases(const Run& run, std::span<const std::string_view> names,
                                           std::span<const std::string> words) {
  auto [given, command] = sorted_words(run, words);
  if (command.empty()) return command;
  std::vector<std::string> patterns;
  for (const std::string_view name : names) patterns.push_back('^' + case_pattern(name) + '$');
  std::vector<std::string> flags{fmt::format("{}={}", filter_flag, fmt::join(patterns, "|"))};
  for (const auto& [flag, value, source] : given) {
    const std::string name =
        spell(flag->name(), has_own_main(run) ? Spelling::prefixed : Spelling::plain);
    if (flag->group == output_group || name == filter_flag) continue;
    flags.push_back(!flag->takes_value && value == "true" ? name
                                                          : fmt::format("{}={}", name, value));
  }
  command.insert(std::ranges::find(command, "--"), flags.begin(), flags.end());
  return command;
}

}  // namespace

std::vector<std::string> program_words(const Run& run) {
  return sorted_words(run, shared_details().command.of(run)).others;
}

// NOLINTNEXTLINE(performance-unnecessary-value-param): it is a KnownKind's.
std::vector<std::string> function_command(const Run& run, std::vector<std::string> words) {
  return command_for_cases(run, std::array{own_name(run)}, words);
}

std::vector<std::string> alternatives_command(const Run& run, std::vector<std::string> words) {
  // Its name is "candidate vs baseline", and either of those may have a " vs " too.
  constexpr std::string_view versus = " vs ";
  const std::string_view name = own_name(run);
  std::vector<std::string_view> names;
  for (auto at = name.find(versus); at < name.size(); at = name.find(versus, at + 1)) {
    names.insert(names.end(), {name.substr(0, at), name.substr(at + versus.size())});
  }
  if (names.empty() || words.front() == "weir") return words;
  return command_for_cases(run, names, words);
}

}  // namespace weir::micro
