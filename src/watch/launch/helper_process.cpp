#include "watch/launch/helper_process.hpp"

#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include <array>
#include <cstring>

#include "host/blocked_signals.hpp"

namespace weir::watch {
namespace {

std::optional<int> receive_on(int socket, int patience_ms) {
  pollfd event{socket, POLLIN, 0};
  if (socket < 0 || TEMP_FAILURE_RETRY(poll(&event, 1, patience_ms)) <= 0) return std::nullopt;
  int number = 0;
  ssize_t size = recv(socket, &number, sizeof number, 0);
  // A peer that left something unread is reported once, ahead of what it had sent.
  if (size < 0 && errno == ECONNRESET) size = recv(socket, &number, sizeof number, 0);
  return size > 0 ? std::optional{number} : std::nullopt;
}

}  // namespace

HelperProcess::HelperProcess(const std::function<void(int socket)>& body) {
  std::array ends{-1, -1};
  const bool has_socket = socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends.data()) == 0;
  socket_ = Descriptor{ends[0]};
  const Descriptor theirs{ends[1]};
  const host::BlockedSignals blocked;
  if (has_socket) id_ = fork();
  if (id_ == 0) {
    body(theirs.get());
    _exit(0);
  }
  if (id_ < 0) start_error_ = errno;
}

HelperProcess::~HelperProcess() {
  // If the caller ignores SIGCHLD, one that has ended is gone, and its number may be another's.
  if (id_ < 0 || waitpid(id_, nullptr, WNOHANG) != 0) return;
  kill(id_, SIGKILL);
  TEMP_FAILURE_RETRY(waitpid(id_, nullptr, 0));
}

void HelperProcess::send(int number) const { tell_parent(number, socket()); }

std::optional<int> HelperProcess::receive(int patience_ms) const {
  return receive_on(socket(), patience_ms);
}

void become_helper(const char* name, int socket) {
  prctl(PR_SET_NAME, name);
  std::memset(program_invocation_name, ' ', std::strlen(program_invocation_name));
  dup2(socket, STDIN_FILENO);
  closefrom(STDOUT_FILENO);
}

void tell_parent(int number, int socket) { send(socket, &number, sizeof number, MSG_NOSIGNAL); }

std::optional<int> hear_parent() { return receive_on(STDIN_FILENO, -1); }

}  // namespace weir::watch
