#include "pipeline/shell/group_witness.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <csignal>
#include <cstring>

namespace weir::pipeline::shell {
namespace {

/// A service manager signals a group's processes one by one.
constexpr timespec straggling{.tv_nsec = 20'000'000};
/// It does not answer while it is stopped.
constexpr int patience_ms = 1000;

/// Answers each signal's number with the same, or with -1 if that has not come.
[[noreturn]] void stand_by(int socket) {
  // What is aimed at its parent by name must pass it by.
  prctl(PR_SET_NAME, "signal-witness");
  std::memset(program_invocation_name, ' ', std::strlen(program_invocation_name));
  dup2(socket, STDIN_FILENO);
  closefrom(STDOUT_FILENO);
  for (int asked = 0; recv(STDIN_FILENO, &asked, sizeof asked, 0) > 0;) {
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, asked);
    const int answer = sigtimedwait(&one, nullptr, &straggling);
    send(STDIN_FILENO, &answer, sizeof answer, MSG_NOSIGNAL);
  }
  _exit(0);
}

}  // namespace

GroupWitness::GroupWitness() {
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) != 0) return;
  socket_ = Descriptor{ends[0]};
  const Descriptor theirs{ends[1]};
  id_ = fork();
  if (id_ == 0) stand_by(theirs.get());
}

GroupWitness::~GroupWitness() {
  if (id_ < 0) return;
  kill(id_, SIGKILL);
  while (waitpid(id_, nullptr, 0) < 0 && errno == EINTR) continue;
}

bool GroupWitness::has_had(int signal) const {
  int answer = 0;
  while (recv(socket_.get(), &answer, sizeof answer, MSG_DONTWAIT) > 0) continue;  // Late ones.
  pollfd reply{socket_.get(), POLLIN, 0};
  return send(socket_.get(), &signal, sizeof signal, MSG_NOSIGNAL) > 0 &&
         poll(&reply, 1, patience_ms) > 0 && recv(socket_.get(), &answer, sizeof answer, 0) > 0 &&
         answer == signal;
}

}  // namespace weir::pipeline::shell
