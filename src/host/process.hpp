/// Runs a program to its end, with no shell, and leaves nothing of it behind.
///
/// The program gets a process group of its own, /dev/null as its input, and no other descriptor of
/// the caller's. Whatever it starts ends with it, even if the caller is killed with SIGKILL.
#pragma once

#include <array>
#include <atomic>
#include <filesystem>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include <weir/clock.hpp>

namespace weir::host {

/// What becomes of a program's stdout.
enum class Stdout {
  kept,
  discarded,  ///< It is /dev/null.
  drained,    ///< It is a pipe, which is emptied: some programs do less work for /dev/null.
};

struct ProcessOptions {
  /// The first is the program; without a slash, it is looked for on PATH.
  std::vector<std::string> arguments;
  /// "NAME=value", on top of the caller's variables.
  std::vector<std::string> environment;
  /// Whether it is to read and write numbers as "1234.5". The rest of its locale stays.
  bool plain_numbers = false;
  /// The one core that it may run on.
  std::optional<int> cpu;
  /// Asks for the shortest turns on its core, which kernels from 6.12 grant.
  bool short_turns = false;
  /// Stands in for address randomisation, where the kernel lets it: programs with the same number
  /// get their libraries, mappings and stack at the same addresses. Its stack limit becomes larger.
  std::optional<std::uint32_t> layout;
  /// A descriptor of the caller's, which the program gets as shared_descriptor_number.
  std::optional<int> shared_descriptor;
  /// Descriptors of the caller's that take the place of its stdin, stdout and stderr.
  std::array<std::optional<int>, 3> streams;
  /// An absolute path; by default it runs in the caller's folder.
  std::filesystem::path folder;
  Stdout output = Stdout::kept;
  /// Whether stderr goes where stdout does, so that their order is kept.
  bool merge_errors = false;
  /// Whether the processes that it leaves behind get a moment to end, which is part of its usage.
  bool awaits_orphans = false;
  Seconds timeout{60};
  /// A program that writes more than this to stdout is stopped.
  std::size_t max_output = std::size_t{16} << 20;
  /// Once true, the program is stopped.
  const std::atomic<bool>* interrupt = nullptr;
  /// Called about twice a second while it runs.
  std::function<void()> on_wait;
  /// Called in the new process, where it may only make system calls. With false nothing is started.
  std::function<bool()> before_exec;
};

inline constexpr int shared_descriptor_number = 3;

enum class Ending { exited, signalled, timed_out, flooded, interrupted, not_started };

inline constexpr std::size_t kept_error_bytes = 4096;

/// What a program used, with the children that it waited for.
struct Usage {
  Seconds wall{};
  Seconds cpu{};
  /// Nothing if the kernel keeps no scheduler statistics.
  std::optional<Seconds> main_thread_cpu;
  /// How long that thread waited for a core; 0 without those statistics.
  Seconds run_queue{};
  /// In user mode: a part of `cpu`.
  Seconds user_cpu{};
  /// Whether anything that it read was not in the page cache.
  bool read_storage = false;
  /// With `awaits_orphans`: whether any of them was still there after that moment.
  bool left_work = false;
  /// Voluntary context switches.
  std::int64_t sleeps = 0;
  std::int64_t page_faults = 0;
  /// Resident. The kernel keeps a process's peak across exec, so it is never under `floor_bytes`.
  std::int64_t peak_bytes = 0;
  std::int64_t floor_bytes = 0;
  /// The highest peak among the processes that it left as orphans; 0 if there were none.
  std::int64_t orphans_peak_bytes = 0;
};

struct ProcessResult {
  Ending ending = Ending::exited;
  /// The exit status, the signal, or the errno that kept it from starting.
  int code = 0;
  int process_id = 0;
  std::string output;
  /// The last kept_error_bytes of stderr.
  std::string errors;
  Usage usage;
};

/// A program that runs while the caller does other things. It blocks once a pipe is full, until it
/// is followed. To stop it, its group gets SIGTERM and, half a second later, SIGKILL.
class RunningProcess {
 public:
  /// Throws MeasureError if the system has no room for another process.
  explicit RunningProcess(ProcessOptions options);
  /// Stops it, and waits until nothing is left of it.
  ~RunningProcess();

  /// Waits until one of them does something, for `time` at most, and applies each one's options.
  static void follow(std::span<RunningProcess* const> processes, Seconds time);
  /// Whether it has ended, and all that it wrote has been read, as of the last follow().
  [[nodiscard]] bool has_ended() const { return !child_; }
  /// Of the process that guards it: its parent, and that of its orphans. Only until it has ended.
  [[nodiscard]] int guard_id() const;
  /// `reason` becomes its ending, unless it has one.
  void stop(Ending reason);
  /// Follows it to its end.
  const ProcessResult& wait();

 private:
  class GuardedChild;

  void take_in();

  ProcessOptions options_;
  ProcessResult result_;
  std::optional<Ending> stopped_as_;
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
  std::chrono::steady_clock::time_point last_call_ = start_;
  /// Null once it has ended.
  std::unique_ptr<GuardedChild> child_;
};

ProcessResult run_process(const ProcessOptions& options);

/// The file that `name` would run; empty if there is none that may be run.
std::filesystem::path find_program(const std::string& name);

/// The words as execve() takes them.
std::vector<char*> pointers_to(std::vector<std::string>& words);

}  // namespace weir::host
