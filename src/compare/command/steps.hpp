/// The untimed lines around a command's runs, and what makes any run a bad one.
#pragma once

#include <memory>
#include <span>

#include <weir/timing.hpp>

#include "compare/source.hpp"
#include "core/descriptor.hpp"
#include "host/process.hpp"

namespace weir::compare {

/// Thrown for a run after which its command cannot go on.
struct BadRun {
  /// Empty if it was interrupted.
  std::string note;
  bool has_crashed = false;
};

struct EndingRules {
  /// "The old command".
  std::string subject;
  bool in_shell = true;
  bool takes_any_status = false;
};

/// Throws BadRun, or InputError for a program that is not found.
void check_ending(const host::ProcessResult& ended, const host::ProcessOptions& process,
                  const EndingRules& rules);

/// What runs a line that is added to it. Throws InputError if that shell is not found.
Argv shell_of(const CommandOptions& options);

/// What any process of this command has, but for its arguments.
host::ProcessOptions process_of(const TimedCommand& command, const CommandOptions& options);

/// A line that has run. What it left running, such as a server, ends with this object.
class LastingStep {
 public:
  /// Throws as check_ending() does.
  LastingStep(host::ProcessOptions process, const std::string& subject);

 private:
  /// A shell waits for this to close, and so keeps the guard of those processes alive.
  Descriptor held_;
  std::unique_ptr<host::RunningProcess> process_;
};

/// The time from some commands' `setup` to their `cleanup`. Lines that are alike run once.
class CommandFixture {
 public:
  /// Throws as check_ending() does.
  CommandFixture(std::span<const TimedCommand> commands, const CommandOptions& options);
  CommandFixture(const CommandFixture&) = delete;
  CommandFixture& operator=(const CommandFixture&) = delete;
  ~CommandFixture() { clean_up(); }

  /// It does so after an interrupt too. Gives a sentence if that failed.
  std::string clean_up();

 private:
  std::vector<LastingStep> setups_;
  std::vector<host::ProcessOptions> cleanups_;
};

}  // namespace weir::compare
