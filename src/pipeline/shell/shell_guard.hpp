/// The process that stands between Weir and the shell, so that no stage outlives a killed Weir.
///
/// The stages stay in the caller's process group, which may hold other programs. So unlike the
/// guard of host/process_guard.hpp, this one signals no group: it adopts the shell's orphans and
/// signals its descendants one by one. What a pipeline that ends by itself leaves running, it
/// leaves.
#pragma once

#include <csignal>

namespace weir::pipeline::shell {

struct ShellStart {
  const char* program = nullptr;
  const char* const* arguments = nullptr;
  /// The caller's own, for the shell.
  sigset_t mask{};
  /// On it come the shell's process id, or minus an errno, and in the end its status from
  /// waitpid(). The guard receives the numbers of signals to pass on.
  int socket = -1;
};

/// The body of a HelperProcess. Nothing in it allocates or locks.
void guard_shell(const ShellStart& start);

}  // namespace weir::pipeline::shell
