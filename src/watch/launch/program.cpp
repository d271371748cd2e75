#include "watch/launch/program.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>

#include <algorithm>
#include <array>
#include <cmath>

#include "core/require.hpp"
#include "host/new_task.hpp"
#include "host/process.hpp"
#include "host/process_guard.hpp"

namespace weir::watch {
namespace {

/// For a process that was told to end to finish its file, before SIGKILL.
constexpr std::chrono::seconds time_to_clean_up{2};

/// Not one that Weir was started ignoring, as under nohup.
bool ends_the_program(int signal) {
  struct sigaction action {};
  sigaction(signal, nullptr, &action);
  return (signal == SIGHUP || signal == SIGINT || signal == SIGQUIT || signal == SIGTERM) &&
         action.sa_handler != SIG_IGN;
}

/// The process that stands between Weir and the program, so that nothing of it outlives a killed
/// Weir.
///
/// Its processes stay in the caller's process group, which may hold other programs. So unlike the
/// guard of host/process_guard.hpp, this one signals no group: it adopts the program's orphans and
/// signals its descendants one by one. What a program that ends by itself leaves running, it
/// leaves.
class ProgramGuard {
 public:
  ProgramGuard(pid_t caller, pid_t program_id, int signals)
      : caller_(caller), child_(program_id), signals_(signals) {}

  /// Returns the program's status.
  int follow() {
    std::array<pollfd, 2> events{{{signals_, POLLIN, 0}, {STDIN_FILENO, POLLIN, 0}}};
    bool has_passed_any = false;
    bool has_caller = true;
    while (has_caller && !status_) {
      poll(events.data(), events.size(), -1);
      if (events[1].revents != 0) {
        const std::optional<int> signal = hear_parent();
        has_caller = signal.has_value();
        if (signal) pass_on(*signal);
        has_passed_any = true;
      }
      reap();
    }
    if (!has_caller || all_were_told_ || (has_passed_any && WIFSIGNALED(*status_))) end_the_rest();
    return status_.value_or(SIGKILL);
  }

 private:
  /// A shell puts off its traps until its pipeline has ended, and passes no signal on.
  void pass_on(int signal) {
    if (ends_the_program(signal)) return tell_all(signal);
    kill(child_, signal);
  }

  /// The program is first, so that it starts no further command.
  void tell_all(int signal) {
    all_were_told_ = true;
    const std::span<const pid_t> all = host::descendants();
    if (!status_) kill(child_, signal);
    for (const pid_t process : all) {
      if (process != child_) kill(process, signal);
    }
    for (const pid_t process : all) kill(process, SIGCONT);
  }

  /// False once no child is left.
  bool reap() {
    // To the program this process is $PPID, and stands for Weir.
    for (signalfd_siginfo signal{}; read(signals_, &signal, sizeof signal) > 0;) {
      if (signal.ssi_code == SI_USER && getppid() == caller_ &&
          std::ranges::count(host::descendants(), static_cast<pid_t>(signal.ssi_pid)) > 0) {
        kill(caller_, static_cast<int>(signal.ssi_signo));
      }
    }
    for (int status = 0;;) {
      const pid_t child = waitpid(-1, &status, WNOHANG);
      if (child <= 0) return child == 0;
      if (child == child_) status_ = status;
    }
  }

  void end_the_rest() {
    using Clock = std::chrono::steady_clock;
    if (!all_were_told_) tell_all(SIGTERM);
    const auto deadline = Clock::now() + time_to_clean_up;
    for (pollfd event{signals_, POLLIN, 0}; reap() && Clock::now() < deadline;) poll(&event, 1, 20);
    host::kill_descendants();
  }

  pid_t caller_;
  pid_t child_;
  int signals_;
  std::optional<int> status_;
  bool all_were_told_ = false;
};

/// The body of a HelperProcess; nothing in it allocates or locks. `mask` is the caller's own, for
/// the program. On `socket` come the program's process id, or minus an errno, and in the end its
/// status from waitpid(). The guard receives the numbers of signals to pass on.
void guard_program(const char* program, char* const* arguments, const sigset_t& mask, int socket) {
  const pid_t caller = getppid();
  const pid_t guard = getpid();
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  // While SIGCHLD is ignored, the kernel throws exit statuses away.
  const bool ignores_children = std::signal(SIGCHLD, SIG_DFL) == SIG_IGN;
  const pid_t program_id = fork();
  if (program_id < 0) return tell_parent(-errno, socket);
  if (program_id == 0) {
    tell_parent(getpid(), socket);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (ignores_children) std::signal(SIGCHLD, SIG_IGN);
    sigprocmask(SIG_SETMASK, &mask, nullptr);
    if (getppid() == guard) execvp(program, arguments);
    _exit(126);
  }
  // Outside the group, it outlives what is aimed at that. Outside the session, it leaves it to
  // Weir's parent whether the group is orphaned, which decides what Ctrl-Z does.
  setsid();
  become_helper("pipeline-guard", socket);

  const sigset_t all = host::BlockedSignals::all();
  const int signals = signalfd(-1, &all, SFD_NONBLOCK);
  tell_parent(ProgramGuard{caller, program_id, signals}.follow());
}

/// The kernel delivers a signal for this process alone just as one for its whole group. So an idle
/// process stands by in the group, and is asked whether it has had the signal too. It answers with
/// the same number, or with -1.
void stand_by_as_witness(int socket) {
  // A service manager signals a group's processes one by one.
  constexpr timespec straggling{.tv_nsec = 20'000'000};
  become_helper("signal-witness", socket);
  while (const std::optional<int> asked = hear_parent()) {
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, *asked);
    tell_parent(sigtimedwait(&one, nullptr, &straggling));
  }
}

/// Ask once for each signal that comes. A "no" takes a moment, and is the answer if the system had
/// no room for the witness.
bool has_had(const HelperProcess& witness, int signal) {
  // It does not answer while it is stopped.
  constexpr int patience_ms = 1000;
  while (witness.receive(0)) continue;  // Late answers.
  witness.send(signal);
  return witness.receive(patience_ms) == signal;
}

}  // namespace

LaunchedProgram::LaunchedProgram(std::vector<std::string> arguments, Relay relay) : relay_(relay) {
  const std::string program = host::find_program(arguments.front());
  require(!program.empty(), "there is no program \"" + arguments.front() + "\" that may be run");
  const std::vector<char*> words = host::pointers_to(arguments);
  const bool relay_signals = relay != Relay::none;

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
  guard_.emplace([&](int socket) { guard_program(program.c_str(), words.data(), mask, socket); });
  id_ = guard_->receive().value_or(-guard_->start_error());
  if (id_ <= 0) {
    throw MeasureError(host::describe_start_failure("cannot start " + program, -id_));
  }
  if (relay_signals) witness_.emplace(stand_by_as_witness);
}

LaunchedProgram::~LaunchedProgram() {
  finish();
  relay();
}

int LaunchedProgram::finish() {
  while (!status_) wait(Seconds{0.1});
  return *status_;
}

LaunchedProgram::Event LaunchedProgram::relay() {
  Event event = Event::none;
  signalfd_siginfo signal{};
  while (signals_ && ::read(signals_.get(), &signal, sizeof signal) > 0) {
    const auto number = static_cast<int>(signal.ssi_signo);
    if ((number == SIGUSR1 && relay_ == Relay::all_but_usr1) || number == SIGCONT) {
      event = std::max(event, number == SIGCONT ? Event::resumed : Event::report_asked);
      continue;
    }
    if (status_) continue;
    // The terminal sends these to the whole group.
    const bool was_typed = signal.ssi_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT);
    const bool has_its_own =
        witness_ && has_had(*witness_, number) && ::getpgid(id_) == ::getpgrp();
    if (!has_its_own && !was_typed) guard_->send(number);
  }
  return event;
}

LaunchedProgram::Event LaunchedProgram::wait(Seconds time) {
  double whole = 0;
  const double part = std::modf(std::max(time.count(), 0.0), &whole);
  const timespec limit{static_cast<time_t>(whole), static_cast<long>(part * 1e9)};
  std::array<pollfd, 2> events{{{guard_->socket(), POLLIN, 0}, {signals_.get(), POLLIN, 0}}};
  if (::ppoll(events.data(), events.size(), &limit, nullptr) == 0) return Event::none;
  const Event event = relay();
  if (events[0].revents == 0) return event;
  // A guard that is killed takes the program with it.
  status_ = guard_->receive().value_or(SIGKILL);
  return Event::ended;
}

}  // namespace weir::watch
