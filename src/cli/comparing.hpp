/// What `weir compare` and `weir bisect` share: the options of a comparison, and making one.
#pragma once

#include <weir/compare.hpp>

#include "cli/command_flags.hpp"
#include "compare/command/comparison.hpp"

namespace weir::cli {

class Comparing {
 public:
  /// `commands_help` says what --commands makes of the sides.
  void declare(Arguments& arguments, const std::string& commands_help);
  /// The options of command lines, in their own group.
  void declare_commands(Arguments& arguments) { flags.declare(arguments); }
  /// Throws InputError for an option that does not go with the others.
  void check() const;

  /// The two that these lines and the flags make. Throws InputError.
  [[nodiscard]] compare::Both<TimedCommand> commands(std::vector<std::string> lines,
                                                     const Destination& destination) const;

  bool are_commands = false;
  CompareOptions options;
  CommandFlags flags;
};

}  // namespace weir::cli
