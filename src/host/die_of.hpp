#pragma once

#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

namespace weir::host {

/// Ends this process as that signal would, but leaves no core file.
[[noreturn]] inline void die_of(int signal) {
  prctl(PR_SET_DUMPABLE, 0);
  std::signal(signal, SIG_DFL);
  std::raise(signal);
  _exit(128 + signal);
}

}  // namespace weir::host
