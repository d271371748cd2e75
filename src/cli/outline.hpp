/// What a command declares, as data, for the manual page and for completion.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cli/command.hpp"

namespace weir::cli {

inline constexpr std::string_view purpose =
    "tells how fast something is, how sure that figure is, and what limits it";

struct Outline {
  struct Option {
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

    [[nodiscard]] bool is_positional() const { return !names.front().starts_with('-'); }
    bool operator==(const Option&) const = default;
  };

  /// Null if it has none of that name.
  [[nodiscard]] const Option* find(std::string_view name) const;

  Command::Help help;
  std::vector<Option> options;
};

Outline outline_of(Command& command);

}  // namespace weir::cli
