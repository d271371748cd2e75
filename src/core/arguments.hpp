/// How a command or a suite declares its options, once, for all that read them: the command line
/// (command_words.hpp), the help, the manual page, completion and the plans of sweeps.
#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <weir/error.hpp>

namespace weir {

/// The heading of the options that only say where a result goes, and not what is measured.
inline constexpr const char* output_group = "Output";

struct DeclaredOption {
  /// "-s" and "--size", or the one name of a positional argument.
  std::vector<std::string> names;
  /// Without its "...". Of alternatives between "|", those in lower case are typed as they are.
  std::string placeholder;
  std::string help;
  std::string group;
  bool takes_value = false;
  bool repeats = false;
  /// The long names of the options that it cannot go with.
  std::vector<std::string> excludes;
  /// May throw InputError; whoever calls it puts the option's name before the message.
  std::function<void(const std::string&)> set;

  [[nodiscard]] const std::string& name() const { return names.back(); }
  [[nodiscard]] bool is_positional() const { return !name().starts_with('-'); }
};

/// Where `typed`, in any letter case, stands among `words`. Throws InputError, which lists them.
std::size_t place_among(std::span<const std::string_view> words, const std::string& typed);

/// Refuses empty text. That is mostly an unset shell variable, and taking it for "not given" would
/// measure the wrong thing.
std::string not_empty(const std::string& typed);

class Arguments {
 public:
  using Setter = decltype(DeclaredOption::set);

  /// The help heading of the options that follow.
  void group(std::string heading) { group_ = std::move(heading); }
  /// `names` is like "-s,--size", or a bare word for a positional argument. If `placeholder` ends
  /// in "...", `set` gets each value that is given, and otherwise only the last. The value of
  /// "ARGS" may look like an option. Options are set in the order declared.
  void option(const std::string& names, const std::string& placeholder, const std::string& help,
              Setter set);
  void flag(const std::string& names, const std::string& help, std::function<void()> set);
  void flag(const std::string& names, const std::string& help, bool& target);
  /// Refuses the two together.
  void exclusive(const std::string& one, const std::string& other);

  /// Options whose text goes into `target` as it is, or through `parse`.
  void text(const std::string& names, const std::string& placeholder, const std::string& help,
            std::string& target);
  template <class Target, class Parse>
  void parsed(const std::string& names, const std::string& placeholder, const std::string& help,
              Target& target, Parse parse) {
    option(names, placeholder, help,
           [&target, parse](const std::string& typed) { target = parse(typed); });
  }
  /// One of `words`, which must outlast it and are in the order of `Enum`.
  template <class Enum, class Target>
  void choice(const std::string& names, std::span<const std::string_view> words,
              const std::string& help, Target& target) {
    parsed(names, placeholder_for(words), help, target, [words](const std::string& typed) {
      return static_cast<Enum>(place_among(words, typed));
    });
  }

  [[nodiscard]] const std::vector<DeclaredOption>& options() const { return options_; }
  /// Null if none has that name, short or long. It finds no positional argument.
  [[nodiscard]] const DeclaredOption* find(std::string_view name) const;

 private:
  static std::string placeholder_for(std::span<const std::string_view> words);

  std::vector<DeclaredOption> options_;
  std::string group_;
};

}  // namespace weir
