/// The command's standard streams and signals.
#pragma once

#include <atomic>
#include <string_view>

namespace weir::cli {

/// Makes a closed pipe an error instead of a death, and keeps sockets from taking the numbers of
/// closed standard streams. Programs that this one starts inherit neither change.
void prepare_process();

/// To stdout, so that no line is split among writes: the lines of processes that share a pipe or an
/// appended file stay whole. Throws MeasureError.
void print(std::string_view text);
/// To stderr. Errors are ignored.
void print_error(std::string_view text);
/// "weir: message" to stderr.
void complain(std::string_view message);

inline constexpr std::string_view clear_line = "\r\033[K";

/// Takes a line of progress off the terminal, however its scope is left.
struct LineEraser {
  ~LineEraser() { print_error(clear_line); }
};

/// From now on SIGINT, SIGTERM and SIGHUP set the flag. A second one, half a second or more after
/// the first, ends the process.
const std::atomic<bool>& catch_interrupts();

}  // namespace weir::cli
