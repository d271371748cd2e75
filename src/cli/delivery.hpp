/// What a command does with its result: it saves it, prints it, and earns an exit status by it.
#pragma once

#include "cli/command.hpp"
#include "saving/destination.hpp"

namespace weir::cli {

using saving::Destination;

Exit exit_for(const Result& result);
/// One failed run, to stand where a result was to be, so that an older one cannot pass for today's.
Result failure(const std::string& kind, const std::string& name, const std::exception& error);
/// Gives each run the detail `command`: the arguments that take it again.
void add_command(Result& result);

/// Runs `save`. If that fails it complains and gives false, so that the caller can still print.
bool try_to(const std::function<void()>& save);

/// Conceals the result, saves it, and prints the document or else its `text`. False if a file was
/// not written.
bool deliver(const Destination& destination, NamedResult& named,
             const std::function<std::string()>& text);

/// A command that measures a link.
class LinkCommand : public Command {
 protected:
  void declare_output(Arguments& arguments);
  /// Throws InputError if a file cannot be written, or is the token's.
  static void check(const Destination& destination);
  /// Checks the files, measures, and delivers.
  Exit measure(const std::string& transport, const std::function<Result()>& take,
               const ConsoleOptions& console = {}) const;

  [[nodiscard]] const Destination& destination() const { return destination_; }

 private:
  Destination destination_;
  bool key_values_ = false;
};

}  // namespace weir::cli
