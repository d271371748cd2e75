/// Runs a program to its end, with no shell, and leaves nothing of it behind.
///
/// The program gets a process group of its own, /dev/null as its input, and no other descriptor of
/// the caller's. Whatever it starts ends with it, even if the caller is killed with SIGKILL.
#pragma once

#include <atomic>
#include <filesystem>
#include <functional>
#include <string>
#include <vector>

#include <weir/clock.hpp>

namespace weir::host {

struct ProcessOptions {
  /// The first is the program; without a slash, it is looked for on PATH.
  std::vector<std::string> arguments;
  Seconds timeout{60};
  /// A program that writes more than this to stdout is stopped.
  std::size_t max_output = std::size_t{16} << 20;
  /// Once true, the program is stopped.
  const std::atomic<bool>* interrupt = nullptr;
  /// Called about twice a second while it runs.
  std::function<void()> on_wait;
};

enum class Ending { exited, signalled, timed_out, flooded, interrupted, not_started };

inline constexpr std::size_t kept_error_bytes = 4096;

struct ProcessResult {
  Ending ending = Ending::exited;
  /// The exit status, the signal, or the errno that kept it from starting.
  int code = 0;
  int process_id = 0;
  std::string output;
  /// The last kept_error_bytes of stderr.
  std::string errors;
};

/// To stop a program, its group gets SIGTERM and, half a second later, SIGKILL. Throws MeasureError
/// if the system has no room for another process.
ProcessResult run_process(const ProcessOptions& options);

/// The file that `name` would run; empty if there is none that may be run.
std::filesystem::path find_program(const std::string& name);

}  // namespace weir::host
