#include "peer_process.hpp"

#include <sched.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstdio>
#include <exception>

#include "checked.hpp"

namespace bare {

void pin_to(std::size_t cpu) {
  cpu_set_t cpus{};
  CPU_SET(cpu, &cpus);
  checked(sched_setaffinity(0, sizeof cpus, &cpus), "pinning to a core");
}

PeerProcess::PeerProcess(std::size_t cpu, const std::function<void()>& endless_loop) {
  const pid_t parent = getpid();
  pid_ = checked(fork(), "fork");
  if (pid_ != 0) return;
  try {
    checked(prctl(PR_SET_PDEATHSIG, SIGKILL), "prctl");
    pin_to(cpu);
    if (getppid() == parent) endless_loop();
  } catch (const std::exception& error) {
    std::fprintf(stderr, "peer: %s\n", error.what());
    kill(parent, SIGTERM);
  }
  _exit(1);
}

PeerProcess::~PeerProcess() {
  kill(pid_, SIGKILL);
  waitpid(pid_, nullptr, 0);
}

}  // namespace bare
