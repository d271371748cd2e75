/// What `weir compare` and `weir bisect` share: the options of a comparison, and making one.
#pragma once

#include <weir/history.hpp>

#include "cli/command_flags.hpp"
#include "compare/command/comparison.hpp"
#include "host/progress_line.hpp"

namespace weir::cli {

class Comparing {
 public:
  /// `commands_help` says what --commands makes of the sides.
  void declare(Arguments& arguments, const std::string& commands_help);
  /// --build and --program.
  void declare_builds(Arguments& arguments);
  /// The options of command lines, in their own group.
  void declare_commands(Arguments& arguments) { flags.declare(arguments); }
  /// Throws InputError for an option that does not go with the others.
  void check() const;

  /// The two that these lines and the flags make. Throws InputError.
  [[nodiscard]] compare::Both<TimedCommand> commands(std::vector<std::string> lines,
                                                     const Destination& destination) const;

  /// Completes the options: from now on interrupts are caught, and progress goes to `line`.
  void prepare(const Destination& destination, host::ProgressLine& line);
  /// After prepare(). Throws InputError.
  [[nodiscard]] BuildRecipe recipe(const Destination& destination);
  [[nodiscard]] bool has_recipe() const { return !build_.empty() || !program_.empty(); }

  bool are_commands = false;
  CompareOptions options;
  CommandFlags flags;

 private:
  void show(const std::string& progress) const;

  std::string build_;
  std::string program_;
  host::ProgressLine* line_ = nullptr;
  /// What is being built or compared.
  std::string step_;
};

}  // namespace weir::cli
