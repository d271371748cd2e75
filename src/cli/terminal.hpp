/// The command's standard streams and signals.
#pragma once

#include <atomic>
#include <functional>
#include <string>
#include <string_view>

#include "host/streams.hpp"

namespace weir::cli {

/// Makes a closed pipe an error instead of a death. Programs that this one starts do not inherit
/// that.
void prepare_process();

/// To stdout, so that no line is split among writes: the lines of processes that share a pipe or an
/// appended file stay whole. Throws MeasureError.
void print(std::string_view text);
/// The same for what a measurement gave. If stdout does not take it, `figures` go to stderr.
void print_result(std::string_view text, const std::function<std::string()>& figures);
using host::clear_line;
using host::complain;
using host::print_error;

/// Takes a line of progress off the terminal, however its scope is left.
struct LineEraser {
  ~LineEraser() { print_error(clear_line); }
};

/// From now on SIGINT, SIGTERM and SIGHUP set the flag. A second one, half a second or more after
/// the first, ends the process.
const std::atomic<bool>& catch_interrupts();
/// Sets that flag if stdout is a pipe or a terminal that nobody reads any more.
void interrupt_if_unread();

}  // namespace weir::cli
