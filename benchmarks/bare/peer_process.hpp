#pragma once

#include <sys/types.h>

#include <cstddef>
#include <functional>

namespace bare {

/// Keeps the calling process on one core.
void pin_to(std::size_t cpu);

/// Runs the end of a link that takes no measurements, pinned, until this object or its process
/// dies.
///
/// It is a process because threads that share a descriptor table pay for an atomic reference count
/// in every system call. If `endless_loop` throws, the parent gets SIGTERM.
class PeerProcess {
 public:
  PeerProcess(std::size_t cpu, const std::function<void()>& endless_loop);
  PeerProcess(const PeerProcess&) = delete;
  PeerProcess& operator=(const PeerProcess&) = delete;
  ~PeerProcess();

 private:
  pid_t pid_;
};

}  // namespace bare
