#include "pipeline/shell/shell_process.hpp"

#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <array>
#include <cmath>

#include "core/require.hpp"
#include "host/new_task.hpp"
#include "host/process.hpp"

namespace weir::pipeline::shell {

ShellProcess::ShellProcess(const std::string& shell, const std::string& script,
                           bool relay_signals) {
  const std::string program = host::find_program(shell);
  require(!program.empty(), "there is no shell \"" + shell + '"');
  const std::array<const char*, 4> arguments{shell.c_str(), "-c", script.c_str(), nullptr};

  sigset_t relayed;
  sigemptyset(&relayed);
  if (relay_signals) {
    for (const int number :
         {SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGALRM, SIGUSR1, SIGUSR2, SIGCONT}) {
      sigaddset(&relayed, number);
    }
    signals_ = Descriptor{
        checked(::signalfd(-1, &relayed, SFD_NONBLOCK | SFD_CLOEXEC), "cannot watch for signals")};
  }
  ::pthread_sigmask(SIG_BLOCK, &relayed, &mask_);
  // While SIGCHLD is ignored, the kernel throws exit statuses away.
  ::sigaction(SIGCHLD, nullptr, &on_child_);
  if (on_child_.sa_handler == SIG_IGN) std::signal(SIGCHLD, SIG_DFL);

  const int parent = ::getpid();
  id_ = ::fork();
  if (id_ == 0) {
    // SIGKILL cannot be relayed.
    if (relay_signals) ::prctl(PR_SET_PDEATHSIG, SIGKILL);
    restore_signals();
    if (::getppid() == parent) ::execv(program.c_str(), const_cast<char* const*>(arguments.data()));
    ::_exit(126);
  }
  if (id_ < 0) {
    const std::string message = host::describe_start_failure("cannot start " + program);
    restore_signals();
    throw MeasureError(message);
  }
  if (relay_signals) witness_.emplace();
  // Before Linux 5.3 this fails, and the end is noticed at the next sample.
  ending_ = Descriptor{static_cast<int>(::syscall(SYS_pidfd_open, id_, 0))};
}

ShellProcess::~ShellProcess() {
  finish();
  relay();
  witness_.reset();
  restore_signals();
}

int ShellProcess::finish() {
  while (!status_) wait(Seconds{0.1});
  return *status_;
}

void ShellProcess::restore_signals() {
  if (on_child_.sa_handler == SIG_IGN) ::sigaction(SIGCHLD, &on_child_, nullptr);
  ::pthread_sigmask(SIG_SETMASK, &mask_, nullptr);
}

ShellProcess::Event ShellProcess::relay() {
  Event event = Event::none;
  signalfd_siginfo signal{};
  while (signals_ && ::read(signals_.get(), &signal, sizeof signal) > 0) {
    const auto number = static_cast<int>(signal.ssi_signo);
    if (number == SIGUSR1 || number == SIGCONT) {
      event = std::max(event, number == SIGCONT ? Event::resumed : Event::report_asked);
      continue;
    }
    if (status_) continue;
    // The terminal sends these to the whole group.
    const bool was_typed = signal.ssi_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT);
    const bool has_its_own = witness_ && witness_->has_had(number) && ::getpgid(id_) == ::getpgrp();
    if (!has_its_own && !was_typed) ::kill(id_, number);
  }
  return event;
}

ShellProcess::Event ShellProcess::wait(Seconds time) {
  double whole = 0;
  const double part = std::modf(std::max(time.count(), 0.0), &whole);
  const timespec limit{static_cast<time_t>(whole), static_cast<long>(part * 1e9)};
  std::array<pollfd, 2> events{{{ending_.get(), POLLIN, 0}, {signals_.get(), POLLIN, 0}}};
  if (::ppoll(events.data(), events.size(), &limit, nullptr) == 0 && ending_) return Event::none;
  const Event event = relay();
  int status = 0;
  const int ended = ::waitpid(id_, &status, WNOHANG);
  if (ended == 0) return event;
  // If the caller's own handler took the status, it is lost; that must not pass for success.
  status_ = ended == id_ ? status : W_EXITCODE(255, 0);
  return Event::ended;
}

}  // namespace weir::pipeline::shell
