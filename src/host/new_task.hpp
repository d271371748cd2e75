/// Starting a thread or a process, which a limit may forbid.
#pragma once

#include <string>
#include <thread>

#include "core/descriptor.hpp"

namespace weir::host {

/// Like describe_errno(), whose words for a limit name none.
inline std::string describe_start_failure(const std::string& what, int error = errno) {
  if (error != EAGAIN) return describe_errno(what, error);
  return what + ": too many processes or threads; see ulimit -u and -v, and the cgroup's pids.max";
}

/// Throws MeasureError.
template <class Thread = std::thread, class Work>
Thread start_thread(Work work) try {
  return Thread(std::move(work));
} catch (const std::system_error& error) {
  throw MeasureError(describe_start_failure("cannot start a thread", error.code().value()));
}

}  // namespace weir::host
