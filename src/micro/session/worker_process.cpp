#include "micro/session/worker_process.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>

#include <fmt/format.h>

#include "core/result_stream.hpp"
#include "host/new_task.hpp"
#include "host/proc.hpp"
#include "host/process.hpp"
#include "micro/session/program.hpp"
#include "micro/session/worker.hpp"
#include "micro/session/write_ban.hpp"

namespace weir::micro {
namespace {

/// Between fork and exec, where a program with threads may make system calls and no more.
void prepare_child(const CaseJournal& journal, pid_t supervisor) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  if (getppid() != supervisor) _exit(127);
  WorkerBoard& board = journal.board();
  for (const int kept : {journal.descriptor(), board.streams[0], board.streams[1]}) {
    fcntl(kept, F_SETFD, 0);
  }
  if (const int nowhere = open("/dev/null", O_RDWR | O_CLOEXEC); nowhere >= 0) {
    if (board.is_visit) dup2(nowhere, STDIN_FILENO);
    point_streams_at(nowhere, nowhere);
  }
  if (board.wind_up) ignore_requests_to_end();
  if (board.is_trial && !ban_writes()) {
    board.is_trial = false;
    _exit(127);
  }
}

/// Orphans go to the main thread.
std::vector<int> children() {
  host::ProcFile list{fmt::format("/proc/self/task/{}/children", getpid())};
  return host::parse_children(list.read().value_or(""));
}

}  // namespace

WorkerProcess::WorkerProcess(const CaseJournal& journal, WorkerStart start) {
  const pid_t supervisor = getpid();
  std::vector<std::string> arguments = original_arguments();
  if (arguments.empty()) throw MeasureError("cannot read /proc/self/cmdline");
  std::vector<std::string> variables = original_variables();
  const std::string assignment = fmt::format("{}=", worker_variable);
  std::erase_if(variables, [&](const std::string& one) { return one.starts_with(assignment); });
  variables.push_back(fmt::format("{}{} {}", assignment, supervisor, journal.descriptor()));
  const std::vector<char*> argv = host::pointers_to(arguments);
  const std::vector<char*> envp = host::pointers_to(variables);

  prctl(PR_GET_NAME, journal.board().process_name.data());
  id_ = fork();
  if (id_ < 0) throw MeasureError(host::describe_start_failure("cannot start a worker"));
  if (id_ > 0) return;
  prepare_child(journal, supervisor);
  if (start == WorkerStart::fork) {
    status_ = 0;  // So that it signals and waits for nobody.
    return;
  }
  if (!original_folder().empty() && chdir(original_folder().c_str()) != 0) _exit(127);
  execve("/proc/self/exe", argv.data(), envp.data());
  _exit(127);
}

WorkerProcess::~WorkerProcess() {
  signal(SIGKILL);
  if (!status_) waitpid(id_, nullptr, 0);
}

void WorkerProcess::signal(int number) const {
  if (!status_) kill(id_, number);
}

std::optional<int> WorkerProcess::status() {
  int status = 0;
  if (!status_ && checked(waitpid(id_, &status, WNOHANG), "lost the worker") > 0) status_ = status;
  return status_;
}

std::optional<int> WorkerProcess::wait(std::chrono::milliseconds most) {
  const Descriptor process{static_cast<int>(syscall(SYS_pidfd_open, id_, 0))};
  pollfd ended{process.get(), POLLIN, 0};
  poll(&ended, 1, static_cast<int>(most.count()));
  return status();
}

Orphans::Orphans() : own_(children()) { prctl(PR_SET_CHILD_SUBREAPER, 1); }

Orphans::~Orphans() { prctl(PR_SET_CHILD_SUBREAPER, 0); }

void Orphans::end() const {
  for (bool ended_some = true; std::exchange(ended_some, false);) {
    for (const pid_t id : children()) {
      if (std::ranges::count(own_, id) > 0) continue;
      // Only a child's id is sure to mean the same process here as in /proc.
      if (waitpid(id, nullptr, WNOHANG) != 0 || kill(id, SIGKILL) != 0) continue;
      waitpid(id, nullptr, 0);
      ended_some = true;
    }
  }
}

}  // namespace weir::micro
