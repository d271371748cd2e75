#include "cli/outline.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "core/lower_case.hpp"
#include "core/text.hpp"

namespace weir::cli {
namespace {

constexpr std::array<std::pair<std::string_view, std::string_view>, 5> left_to_the_shell{
    {{"FILE", ":files\n"},
     {"PATH", ":files\n"},
     {"DIR", ":folders\n"},
     {"HOST", ":hosts\n"},
     {"PROGRAM", ":programs\n"}}};

/// What the words before the one being typed have settled.
struct Settled {
  Settled(const Outline& command, std::span<const std::string> words) {
    for (const std::string& word : words) {
      if (std::exchange(awaits_value, nullptr) != nullptr) continue;
      if (options_ended || !word.starts_with('-')) {
        ++positionals;
      } else if (word == "--") {
        options_ended = true;
      } else if (const DeclaredOption* option = command.find(word.substr(0, word.find('=')))) {
        if (option->takes_value && word.find('=') == std::string::npos) awaits_value = option;
        excluded.insert(excluded.end(), option->excludes.begin(), option->excludes.end());
      }
    }
  }

  const DeclaredOption* awaits_value = nullptr;
  std::size_t positionals = 0;
  bool options_ended = false;
  std::vector<std::string> excluded;
};

const DeclaredOption* positional_after(const Outline& command, std::size_t given) {
  for (const DeclaredOption& option : command.options()) {
    if (option.is_positional() && (option.repeats || given-- == 0)) return &option;
  }
  return nullptr;
}

class Offers {
 public:
  explicit Offers(std::string_view typed) : typed_(typed) {}

  void add(std::string_view word, std::string_view help = "") {
    if (!word.starts_with(typed_)) return;
    lines.append(word).append(help.empty() ? "" : "\t").append(help.substr(0, help.find(". ")));
    lines += '\n';
  }

  void add_arguments(const Outline& command, const Settled& settled) {
    if (settled.awaits_value != nullptr) return add_values(*settled.awaits_value);
    const DeclaredOption* positional = positional_after(command, settled.positionals);
    if (positional != nullptr && (settled.options_ended || !typed_.starts_with('-'))) {
      return add_values(*positional);
    }
    if (settled.options_ended) return;
    for (const DeclaredOption& option : command.options()) {
      const std::string& name = option.name();
      if (option.is_positional() || std::ranges::count(settled.excluded, name) > 0) continue;
      add(name, option.help);
    }
    add("--help", "List the options, with examples");
  }

  std::string lines;

 private:
  void add_values(const DeclaredOption& option) {
    const std::string& form = option.placeholder.empty() ? option.name() : option.placeholder;
    for (const std::string_view choice : split(form, "|")) {
      if (choice == lower_case(choice)) add(choice);
      for (const auto& [placeholder, request] : left_to_the_shell) {
        if (choice == placeholder) lines += request;
      }
    }
  }

  std::string_view typed_;
};

}  // namespace

std::string complete(std::span<const Outline> commands, std::span<const std::string> words) {
  if (words.empty()) return "";
  Offers offers(words.back());
  if (words.size() == 1 && words.back().starts_with('-')) {
    offers.add("--help", "List the commands");
    offers.add("--version", "Print the version");
  } else if (words.size() == 1 || (words.size() == 2 && words.front() == "help")) {
    for (const Outline& command : commands) offers.add(command.help.name, command.help.summary);
  }
  for (const Outline& command : commands) {
    if (words.size() == 1 || command.help.name != words.front()) continue;
    offers.add_arguments(command, Settled(command, words.subspan(1, words.size() - 2)));
  }
  return std::move(offers.lines);
}

}  // namespace weir::cli
