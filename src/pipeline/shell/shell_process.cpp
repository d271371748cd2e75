#include "pipeline/shell/shell_process.hpp"

#include <sys/signalfd.h>

#include <array>
#include <cmath>

#include "core/require.hpp"
#include "host/new_task.hpp"
#include "host/process.hpp"
#include "pipeline/shell/shell_guard.hpp"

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
  const sigset_t& mask = blocked_.emplace(relayed).before();
  guard_.emplace([&](int socket) {
    guard_shell({program.c_str(), arguments.data(), mask, socket});
  });
  id_ = guard_->receive().value_or(-guard_->start_error());
  if (id_ <= 0) {
    throw MeasureError(host::describe_start_failure("cannot start " + program, -id_));
  }
  if (relay_signals) witness_.emplace();
}

ShellProcess::~ShellProcess() {
  finish();
  relay();
}

int ShellProcess::finish() {
  while (!status_) wait(Seconds{0.1});
  return *status_;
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
    if (!has_its_own && !was_typed) guard_->send(number);
  }
  return event;
}

ShellProcess::Event ShellProcess::wait(Seconds time) {
  double whole = 0;
  const double part = std::modf(std::max(time.count(), 0.0), &whole);
  const timespec limit{static_cast<time_t>(whole), static_cast<long>(part * 1e9)};
  std::array<pollfd, 2> events{{{guard_->socket(), POLLIN, 0}, {signals_.get(), POLLIN, 0}}};
  if (::ppoll(events.data(), events.size(), &limit, nullptr) == 0) return Event::none;
  const Event event = relay();
  if (events[0].revents == 0) return event;
  // A guard that is killed takes the shell with it.
  status_ = guard_->receive().value_or(SIGKILL);
  return Event::ended;
}

}  // namespace weir::pipeline::shell
