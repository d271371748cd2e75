#include "pipeline/shell/shell_guard.hpp"

#include <poll.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>
#include <chrono>
#include <optional>

#include "host/process_guard.hpp"
#include "pipeline/blocked_signals.hpp"
#include "pipeline/shell/helper_process.hpp"

namespace weir::pipeline::shell {
namespace {

/// For a stage that was told to end to finish its file, before SIGKILL.
constexpr std::chrono::seconds time_to_clean_up{2};

/// Not one that Weir was started ignoring, as under nohup.
bool ends_the_pipeline(int signal) {
  struct sigaction action {};
  sigaction(signal, nullptr, &action);
  return (signal == SIGHUP || signal == SIGINT || signal == SIGQUIT || signal == SIGTERM) &&
         action.sa_handler != SIG_IGN;
}

class ShellGuard {
 public:
  ShellGuard(pid_t caller, pid_t shell, int signals)
      : caller_(caller), shell_(shell), signals_(signals) {}

  /// Returns the shell's status.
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
    if (ends_the_pipeline(signal)) return tell_all(signal);
    kill(shell_, signal);
  }

  /// The shell is first, so that it starts no further command.
  void tell_all(int signal) {
    all_were_told_ = true;
    const std::span<const pid_t> all = host::descendants();
    if (!status_) kill(shell_, signal);
    for (const pid_t process : all) {
      if (process != shell_) kill(process, signal);
    }
    for (const pid_t process : all) kill(process, SIGCONT);
  }

  /// False once no child is left.
  bool reap() {
    // To the pipeline this process is $PPID, and stands for Weir.
    for (signalfd_siginfo signal{}; read(signals_, &signal, sizeof signal) > 0;) {
      if (signal.ssi_code == SI_USER && getppid() == caller_ &&
          std::ranges::count(host::descendants(), static_cast<pid_t>(signal.ssi_pid)) > 0) {
        kill(caller_, static_cast<int>(signal.ssi_signo));
      }
    }
    for (int status = 0;;) {
      const pid_t child = waitpid(-1, &status, WNOHANG);
      if (child <= 0) return child == 0;
      if (child == shell_) status_ = status;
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
  pid_t shell_;
  int signals_;
  std::optional<int> status_;
  bool all_were_told_ = false;
};

}  // namespace

void guard_shell(const ShellStart& start) {
  const pid_t caller = getppid();
  const pid_t guard = getpid();
  prctl(PR_SET_CHILD_SUBREAPER, 1);
  // While SIGCHLD is ignored, the kernel throws exit statuses away.
  const bool ignores_children = std::signal(SIGCHLD, SIG_DFL) == SIG_IGN;
  const pid_t shell = fork();
  if (shell < 0) return tell_parent(-errno, start.socket);
  if (shell == 0) {
    tell_parent(getpid(), start.socket);
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (ignores_children) std::signal(SIGCHLD, SIG_IGN);
    sigprocmask(SIG_SETMASK, &start.mask, nullptr);
    if (getppid() == guard) execv(start.program, const_cast<char* const*>(start.arguments));
    _exit(126);
  }
  // Outside the group, it outlives what is aimed at that. Outside the session, it leaves it to
  // Weir's parent whether the group is orphaned, which decides what Ctrl-Z does.
  setsid();
  become_helper("pipeline-guard", start.socket);

  const sigset_t all = BlockedSignals::all();
  const int signals = signalfd(-1, &all, SFD_NONBLOCK);
  tell_parent(ShellGuard{caller, shell, signals}.follow());
}

}  // namespace weir::pipeline::shell
