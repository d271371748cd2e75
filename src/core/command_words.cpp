#include "core/command_words.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <CLI/CLI.hpp>

#include "core/lower_case.hpp"
#include "core/require.hpp"
#include "core/text.hpp"

namespace weir {
namespace {

/// Leaves out how many values an option takes, which would push the help of many to a second line.
class UsageFormatter final : public CLI::Formatter {
 public:
  UsageFormatter() { column_width(32); }

  std::string make_option_opts(const CLI::Option* option) const override {
    return option->get_type_name().empty() ? "" : ' ' + option->get_type_name();
  }
};

CLI::Option* add_to(CLI::App& app, const DeclaredOption& option) {
  const std::string names = CLI::detail::join(option.names);
  CLI::Option* added = option.takes_value ? app.add_option(names) : app.add_flag(names);
  return added->multi_option_policy(CLI::MultiOptionPolicy::TakeAll);
}

std::string name_in(const std::string& word) { return word.substr(0, word.find('=')); }

/// "-" and "-5" are positional.
bool looks_like_flag(const std::string& word) {
  return word.size() > 1 && word[0] == '-' && word[1] != '.' && (word[1] < '0' || word[1] > '9');
}

/// The option's words, from the next on, as one value.
std::string joined_value(const DeclaredOption& option, std::span<const std::string> next) {
  const std::size_t count = split(option.placeholder).size();
  require(next.size() >= count,
          fmt::format("{} needs {}; see --help", option.name(), option.placeholder));
  return CLI::detail::join(next.first(count), std::string(1, '\0'));
}

/// Last first. After "--name=" CLI11 would take the next word, in place of the empty value.
std::vector<std::string> for_cli11(const Arguments& arguments, std::span<const std::string> words) {
  std::vector<std::string> prepared;
  bool has_ended = false;
  for (std::size_t at = 0; at < words.size(); ++at) {
    const std::string& word = words[at];
    has_ended = has_ended || word == "--";
    prepared.push_back(word);
    const DeclaredOption* option = has_ended ? nullptr : arguments.find(name_in(word));
    if (option != nullptr && option->takes_value && word == option->name() + '=') {
      prepared.emplace_back();
    } else if (option != nullptr && word == name_in(word) &&
               split(option->placeholder).size() > 1) {
      prepared.push_back(joined_value(*option, words.subspan(at + 1)));
      at += split(option->placeholder).size();
    }
  }
  return {prepared.rbegin(), prepared.rend()};
}

/// Its value is for another program, and may well look like a flag.
bool takes_arguments(const DeclaredOption& option) { return option.placeholder == "ARGS"; }

/// CLI11 takes whatever follows an option for its value.
void check_value(const Arguments& arguments, std::span<const std::string> words,
                 const GivenOption& given) {
  const bool is_option = arguments.find(name_in(given.value)) != nullptr ||
                         (given.value.starts_with("--") && !takes_arguments(*given.option));
  const std::string joined = given.option->name() + '=' + given.value;
  require(!is_option || std::ranges::count(words, joined) > 0,
          fmt::format("{0} needs a value; if \"{1}\" is that value, write {0}={1}", given.source,
                      given.value));
}

/// As in --json=result.json, which would write no file.
void check_switch(const GivenOption& given) {
  require(!is_yes(given.value) || has_word("1 t y true yes on", lower_case(given.value)),
          given.source + " takes no value but true or false");
}

void refuse_unknown_flags(std::vector<std::string>& others) {
  const auto end = std::ranges::find(others, "--");
  if (const auto unknown = std::find_if(others.begin(), end, looks_like_flag); unknown != end) {
    throw InputError(fmt::format("unknown flag \"{}\"; see --help", name_in(*unknown)));
  }
  if (end != others.end()) others.erase(end);
}

/// The last value, unless it repeats; and none of a switch that is turned off.
std::vector<GivenOption> values_that_count(const DeclaredOption& option,
                                           std::span<const GivenOption> given) {
  std::vector<GivenOption> values;
  for (const GivenOption& one : given) {
    if (one.option != &option) continue;
    if (!option.repeats) values.clear();
    if (option.takes_value || is_yes(one.value)) values.push_back(one);
  }
  return values;
}

}  // namespace

bool asks_for_help(const Arguments& arguments, std::span<const std::string> words,
                   Dialect dialect) {
  for (auto word = words.begin(); word != words.end() && *word != "--"; ++word) {
    if (*word == "--help" || (*word == "-h" && dialect == Dialect::weir)) return true;
    const DeclaredOption* option = arguments.find(*word);
    if (option != nullptr && takes_arguments(*option) && word + 1 != words.end()) ++word;
  }
  return false;
}

std::string describe_usage(const Arguments& arguments, const std::string& program,
                           const std::string& summary, const std::string& examples) {
  CLI::App app{summary, program};
  app.footer("Examples:\n" + examples);
  app.formatter(std::make_shared<UsageFormatter>());
  for (DeclaredOption option : arguments.options()) {
    option.names.back() = flag_name(option.name());
    CLI::Option* added = add_to(app, option)->description(option.help);
    added->type_name(option.placeholder + (option.repeats ? "..." : ""));
    if (!option.group.empty()) added->group(option.group);
    if (option.repeats) added->expected(1, -1);
  }
  return app.help();
}

SortedWords sort_words(const Arguments& arguments, std::span<const std::string> words,
                       Dialect dialect) {
  CLI::App app;
  app.allow_extras()->set_help_flag();
  // Adding an option is slow, and a suite has dozens that it is not given.
  std::vector<std::pair<const DeclaredOption*, const CLI::Option*>> added;
  for (const DeclaredOption& option : arguments.options()) {
    const bool may_be_given =
        option.names.size() > 1 || std::ranges::count(words, option.name(), name_in) > 0;
    if (option.is_positional() || !may_be_given) continue;
    added.emplace_back(&option, add_to(app, option));
  }
  try {
    app.parse(for_cli11(arguments, words));
  } catch (const CLI::ArgumentMismatch&) {
    throw InputError(flag_name(words.back()) + " needs a value; see --help");
  }

  SortedWords sorted{.others = app.remaining()};
  for (const auto& [option, parsed] : added) {
    for (const std::string& value : parsed->results()) {
      const GivenOption& given = sorted.given.emplace_back(GivenOption{option, value});
      if (option->takes_value) check_value(arguments, words, given);
      require(
          words_of_value(value).size() >= split(option->placeholder).size(),
          fmt::format("{} needs {}, each as a word of its own", given.source, option->placeholder));
      if (!option->takes_value && dialect == Dialect::weir) check_switch(given);
    }
  }
  if (dialect == Dialect::weir) refuse_unknown_flags(sorted.others);
  return sorted;
}

std::vector<GivenOption> set_options(const Arguments& arguments,
                                     std::span<const GivenOption> given) {
  std::vector<GivenOption> counted;
  for (const DeclaredOption& option : arguments.options()) {
    for (GivenOption& one : values_that_count(option, given)) {
      for (const std::string& other : option.excludes) {
        require(std::ranges::count(counted, arguments.find(other), &GivenOption::option) == 0,
                fmt::format("{} excludes {}; see --help", other, one.source));
      }
      try {
        option.set(one.value);
      } catch (const InputError& error) {
        throw InputError(fmt::format("{}: {}", one.source, error.what()));
      }
      counted.push_back(std::move(one));
    }
  }
  return counted;
}

std::vector<std::string> words_of_value(const std::string& value) {
  std::vector<std::string> words(1);
  for (const char byte : value)
    byte == '\0' ? void(words.emplace_back()) : words.back().push_back(byte);
  return words;
}

bool is_yes(std::string_view typed) { return !has_word("0 f n false no off", lower_case(typed)); }

}  // namespace weir
