/// The process that stands between run_process() and a program.
///
/// The kernel can end a child when its parent dies, but not the child's own children. So a guard
/// starts the program, adopts its orphans, and ends them all once the program has ended or the
/// caller's end of a socket has closed, which SIGKILL does too.
#pragma once

#include "host/process.hpp"

namespace weir::host {

/// What the guard sends over its socket.
struct GuardMessage {
  enum class Kind { started, not_started, ended };
  Kind kind = Kind::started;
  /// The process id, the errno, or the status from waitpid().
  int value = 0;
  Usage usage;
};

struct GuardOrders {
  const char* path = nullptr;
  char* const* arguments = nullptr;
  char* const* variables = nullptr;
  const ProcessOptions& options;
  int input = -1;
  int output = -1;
  int errors = -1;
  int socket = -1;
};

/// For a process just forked, with every signal blocked. Its parent may have had other threads, so
/// nothing here allocates or locks.
[[noreturn]] void be_guard(const GuardOrders& orders);

// These serve any guard that adopts its orphans. They do not allocate or lock either.

inline constexpr std::size_t max_descendants = std::size_t{1} << 16U;

/// Parents come before their children. The list lasts until the next call, and is empty if the
/// kernel does not list children.
std::span<const int> descendants();
/// With SIGKILL, however many there are. It returns once they have gone.
void kill_descendants();

}  // namespace weir::host
