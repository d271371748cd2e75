/// Runs one command again and again, for `weir time` and `weir compare --commands` alike.
#pragma once

#include "compare/command/history.hpp"
#include "compare/command/steps.hpp"

namespace weir::compare {

/// A cost that comes once in ten runs is then missed less than one time in twenty.
inline constexpr std::size_t runs_for_same = 30;
/// Each is kept in memory, and stored.
inline constexpr std::size_t most_command_runs = 1'000'000;

/// What a command's timed runs came to.
struct CommandRecord {
  struct Sample {
    host::Usage usage;
    int status = 0;
  };

  TimedCommand command;
  /// Its program; empty if there was none.
  std::string shell;
  std::vector<Sample> samples;
  /// Whole sentences. Each but the last is empty unless there are no figures, or they mislead.
  std::string failure;
  std::string lost_work;
  std::string left_work;
  std::vector<std::string> notes;
};

/// Whether a run's peak was not its own, but that of its launcher.
inline bool is_small(const host::Usage& usage) { return usage.peak_bytes <= usage.floor_bytes; }

/// Throws InputError, which names the option.
void check(const CommandOptions& options);
std::size_t warm_ups_of(const CommandOptions& options);

/// Whether they run in a shell. If one needs that all do, so that none has an advantage. Throws
/// InputError.
bool need_shell(std::span<const TimedCommand> commands, const CommandOptions& options);

class CommandRunner {
 public:
  /// `title` is like "old command". `options` must outlive it. Throws InputError.
  CommandRunner(TimedCommand command, std::string title, bool in_shell,
                const CommandOptions& options);

  // These throw as check_ending() does.

  void warm_up();
  void run();
  /// A run that does not count, with the lines before and after it. `launch` runs the process.
  void run_untimed(
      const std::function<host::ProcessResult(const host::ProcessOptions&)>& launch) const;
  /// The peak of a command that needs less than its launcher, whose own peak the kernel hands down
  /// across exec. It runs anew, forked from a shell, which holds next to nothing, and as an
  /// orphan, so that it is accounted apart. 0 if that fails.
  [[nodiscard]] std::int64_t small_peak() const;

  /// Of the last run.
  [[nodiscard]] const host::Usage& usage() const { return usage_; }
  [[nodiscard]] const CommandRecord& record() const { return record_; }

 private:
  /// Calls `run` between the lines before and after it, with the process's streams open.
  void run_once(host::ProcessOptions process,
                const std::function<void(const host::ProcessOptions&)>& run) const;
  void check_run(const host::ProcessResult& ended) const;
  int run_as(const std::string& iteration);
  void remark(int status);

  CommandRecord record_;
  std::string title_;
  const CommandOptions* options_;
  host::ProcessOptions process_;
  std::size_t warm_ups_ = 0;
  int bad_status_ = 0;
  host::Usage usage_;
  CommandHistory history_;
};

}  // namespace weir::compare
