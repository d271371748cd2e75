// CLI11 does not fit here: it cannot leave a program's own arguments where they were.

#include "micro/session/options.hpp"

#include <algorithm>
#include <cerrno>
#include <cstdlib>

#include <fmt/core.h>

#include "core/printable.hpp"
#include "micro/session/flags.hpp"

namespace weir::micro {
namespace {

const Flag* find_flag(std::string_view word) {
  if (!word.starts_with("--")) return nullptr;
  const auto found = std::ranges::find(all_flags(), word.substr(2), &Flag::name);
  return found != all_flags().end() ? &*found : nullptr;
}

/// "-" and "-5" are positional.
bool looks_like_flag(std::string_view word) {
  return word.size() > 1 && word[0] == '-' && word[1] != '.' && (word[1] < '0' || word[1] > '9');
}

class Reader {
 public:
  explicit Reader(Options defaults) : options_(std::move(defaults)) {
    for (const Flag& flag : all_flags()) {
      const std::string variable = flag.variable();
      const char* value = std::getenv(variable.c_str());
      if (value != nullptr && *value != '\0') set(flag, variable, value);
    }
  }

  /// Moves the words that are not Weir's to the front, and returns how many they are.
  template <class Word>
  std::size_t take_flags(std::span<Word> words) {
    std::size_t kept = std::min<std::size_t>(words.size(), 1);
    bool flags_ended = false;
    const auto is_out = [](std::string_view word) {
      return word.substr(0, word.find('=')) == "--out";
    };
    has_out_ = std::ranges::any_of(words, is_out);
    if (has_out_) options_.destination.files.clear();
    for (std::size_t at = kept; at < words.size();) {
      const std::string_view word = words[at];
      const char* following = at + 1 < words.size() ? &words[at + 1][0] : nullptr;
      std::size_t taken = flags_ended || word == "--" ? 0 : take(word, following);
      if (word == "--" && !std::exchange(flags_ended, true) && is_native()) taken = 1;
      if (taken == 0) std::swap(words[kept++], words[at++]);
      at += taken;
    }
    return kept;
  }

  Options finish() && {
    // A front's default time must not beat a precision that the user asked for.
    if (asks_precision_ && !asks_time_) options_.goal.min_time.reset();
    return std::move(options_);
  }

 private:
  [[nodiscard]] bool is_native() const { return options_.front == Front::native; }

  /// Returns how many words it used.
  std::size_t take(std::string_view word, const char* following) {
    if (word == "--help" || (word == "-h" && is_native())) {
      options_.help = true;
      return 1;
    }
    const std::string_view name = word.substr(0, word.find('='));
    const Flag* flag = find_flag(name);
    // Without --out, it is more likely a flag of the Google suite's own.
    if (name == "--force" && !is_native() && !has_out_) return 0;
    if (flag == nullptr) {
      if (!is_native() || !looks_like_flag(word)) return 0;
      throw InputError(fmt::format("unknown flag \"{}\"; see --help", name));
    }
    if (name != word || flag->placeholder.empty()) {
      set(*flag, name, name != word ? word.substr(name.size() + 1) : "true");
      return 1;
    }
    if (following == nullptr || std::string_view{following}.starts_with("--")) {
      throw InputError(fmt::format("{} needs a value: {}", name, flag->placeholder));
    }
    set(*flag, name, following);
    return 2;
  }

  void set(const Flag& flag, std::string_view source, std::string_view value) {
    try {
      flag.set(options_, std::string{value});
    } catch (const InputError& error) {
      throw InputError(fmt::format("{}: {}", source, error.what()));
    }
    asks_precision_ |= flag.name == "precision" || flag.name == "time-limit";
    asks_time_ |= flag.name == "benchmark_min_time";
  }

  Options options_;
  bool has_out_ = false;
  bool asks_precision_ = false;
  bool asks_time_ = false;
};

}  // namespace

Options parse_options(std::vector<std::string>& arguments, Options defaults) {
  Reader reader(std::move(defaults));
  arguments.resize(reader.take_flags(std::span{arguments}));
  return std::move(reader).finish();
}

Options parse_options(int& argc, char** argv, Options defaults) {
  Reader reader(std::move(defaults));
  const auto count = static_cast<std::size_t>(argc);
  const std::size_t kept = reader.take_flags(std::span{argv, count});
  if (kept < count) argv[kept] = nullptr;
  argc = static_cast<int>(kept);
  return std::move(reader).finish();
}

std::string describe_flags() {
  std::string text = "Measures this program's functions with Weir.\n\n";
  for (const Flag& flag : all_flags()) {
    const std::string usage = fmt::format("--{} {}", flag.name, flag.placeholder);
    text += fmt::format("  {:<40}{}\n", usage, flag.help);
  }
  return text +
         "\nA value may follow \"=\" or a space. Each flag has an environment variable too,\n"
         "such as BENCHMARK_FILTER or WEIR_IN_PROCESS.\n" +
         fmt::format(
             "\nExamples:\n"
             "  {0} --benchmark_list_tests\n"
             "  {0} --precision 0.5% --out result.json\n"
             "  {0} --benchmark_filter=-slow --benchmark_repetitions=5\n",
             printable(program_invocation_name));
}

}  // namespace weir::micro
