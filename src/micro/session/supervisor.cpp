#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/wait.h>

#include <algorithm>
#include <cstring>
#include <map>
#include <memory>
#include <random>

#include <fmt/format.h>

#include <weir/units.hpp>

#include "core/flag_name.hpp"
#include "host/die_of.hpp"
#include "host/proc.hpp"
#include "micro/session/program.hpp"
#include "micro/session/streams.hpp"
#include "micro/session/worker.hpp"
#include "micro/session/worker_process.hpp"

namespace weir::micro {
namespace {

using namespace std::chrono_literals;

constexpr auto tick = 100ms;

/// The signal of a request to end that has not been seen to yet, or 0.
std::atomic<int> last_request = 0;
std::atomic<int> wake_event = -1;

void on_signal(int number) {
  const int error = errno;
  if (number != SIGCHLD) last_request = number;
  eventfd_write(wake_event, 1);
  errno = error;
}

/// The signals that a supervisor waits for: requests to end, and the end of a child. It uses
/// handlers, not a mask, since the program may have started threads. One at a time.
class Interruptions {
 public:
  Interruptions() {
    wake_event = event_.get();
    struct sigaction action {};
    action.sa_handler = on_signal;
    action.sa_flags = SA_RESTART;
    sigaction(SIGCHLD, &action, &before_[SIGCHLD]);
    for (const int number : requests_to_end) {
      sigaction(number, nullptr, &before_[number]);
      // Under nohup one is ignored, and must stay so.
      if (before_[number].sa_handler != SIG_IGN) sigaction(number, &action, nullptr);
    }
  }
  Interruptions(const Interruptions&) = delete;
  Interruptions& operator=(const Interruptions&) = delete;
  /// Gives the program its own handlers back.
  ~Interruptions() {
    for (const auto& [number, action] : before_) sigaction(number, &action, nullptr);
  }

  /// Returns early when a signal comes.
  void wait(std::chrono::milliseconds most) const {
    pollfd wanted{event_.get(), POLLIN, 0};
    poll(&wanted, 1, static_cast<int>(most.count()));
    eventfd_t count = 0;
    eventfd_read(event_.get(), &count);
  }

 private:
  Descriptor event_{checked(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK), "cannot make an event")};
  std::map<int, struct sigaction> before_;
};

/// `status` is as from waitpid().
std::string describe_death(int status) {
  if (WIFEXITED(status)) {
    return fmt::format("It made the process exit, with status {}.", WEXITSTATUS(status));
  }
  const int number = WTERMSIG(status);
  if (number == SIGKILL) return "It was killed by SIGKILL; the memory may have run out.";
  const char* name = sigabbrev_np(number);
  return fmt::format("It crashed with {} ({}).",
                     name != nullptr ? std::string{"SIG"} + name : "a signal", strsignal(number));
}

/// Takes a worker that was only forked out of the supervisor's code.
struct InForkedWorker {};

struct WorkerExit {
  int status = 0;
  pid_t process = 0;
  /// The limit that it went over.
  std::optional<Seconds> hung;
};

class Supervisor {
 public:
  explicit Supervisor(WorkerStart start) : start_(start) {
    board_.streams = {output_.get(), errors_.get()};
    board_.seed = std::random_device{}();
  }

  /// Returns if the first worker never made a session.
  void run() {
    WorkerExit exit = run_worker();
    if (!board_.attached && interrupt_ == 0) return orphans_.end();
    has_begun_ = true;
    while (board_.running != 0 && interrupt_ == 0) {
      orphans_.end();
      journal_.append({board_.running.exchange(0), exit.process, {}, cause_of(exit)});
      ++deaths_;
      const std::uint64_t shown = board_.shown;
      exit = run_worker();
      if (board_.shown == shown && interrupt_ == 0) {
        throw MeasureError("a case ended the worker, and the program did not get that far again");
      }
    }
    if (interrupt_ == 0 && WIFEXITED(exit.status)) {
      _exit(WEXITSTATUS(exit.status) != 0 ? WEXITSTATUS(exit.status)
                                          : std::max(board_.status.load(), deaths_ > 0 ? 1 : 0));
    }
    const int signal = interrupt_ != 0 ? interrupt_ : WTERMSIG(exit.status);
    if (signal == SIGPIPE) {
      board_.streams = {-1, -1};  // Nobody reads any more, so the last worker stays muted.
    } else if (interrupt_ == 0) {
      remark("the program ended outside any case. " + describe_death(exit.status));
    }
    wind_up();
    host::die_of(signal);
  }

  [[nodiscard]] bool has_begun() const { return has_begun_; }

  /// In a forked worker, which needs this object's descriptors for as long as it lives.
  void become_worker() {
    interruptions_.reset();
    if (board_.wind_up) ignore_requests_to_end();
    SuiteWorker::adopt(journal_.descriptor());
  }

 private:
  /// Only a worker knows the cases and the outputs, so one more has to write the finished runs.
  void wind_up() {
    orphans_.end();
    if (!board_.unwritten || insists_) return;
    board_.running = 0;
    board_.wind_up = true;
    run_worker();
    orphans_.end();
  }

  WorkerExit run_worker() {
    board_.attached = false;
    WorkerProcess worker(journal_, start_);
    if (worker.id() == 0) throw InForkedWorker{};
    WorkerExit exit{.process = worker.id()};
    const bool was_interrupted = interrupt_ != 0;
    std::uint64_t pulse = board_.pulse;
    Seconds still{0};
    while (true) {
      const Seconds before = program_age();
      interruptions_.value().wait(tick);
      // Time spent suspended, by Ctrl-Z say, does not count.
      still += std::min<Seconds>(program_age() - before, 2 * tick);
      if (std::exchange(pulse, board_.pulse) != board_.pulse) still = {};

      const std::optional<int> status = worker.status();
      pass_on_interrupt(worker);
      if (status) {
        exit.status = *status;
        return exit;
      }
      if (patience() > Seconds{0} && still > patience()) exit.hung = patience();
      const bool lingers = interrupt_ != 0 && !was_interrupted && grace_is_over();
      if (exit.hung || lingers || insists_) worker.signal(SIGKILL);
    }
  }

  void pass_on_interrupt(const WorkerProcess& worker) {
    const int signal = last_request.exchange(0);
    if (signal == 0) return;
    if (interrupt_ != 0) {
      insists_ = grace_is_over();
      return;
    }
    interrupt_ = signal;
    interrupted_at_ = program_age();
    board_.wind_up = true;
    worker.signal(signal);
  }

  [[nodiscard]] bool grace_is_over() const {
    return program_age() - interrupted_at_ > interrupt_grace;
  }

  /// 0 for no limit.
  [[nodiscard]] Seconds patience() const {
    // It may be waiting for a lock that this process took on the same way.
    if (!board_.attached) return start_up_limit_;
    return Seconds{board_.running != 0 ? board_.timeout_seconds.load() : 0};
  }

  [[nodiscard]] std::string cause_of(const WorkerExit& exit) const {
    if (!exit.hung) return describe_death(exit.status);
    return fmt::format("It hung: no sample ended in {}. If it is only slow, raise {}.",
                       to_string(*exit.hung), flag_name("--timeout"));
  }

  WorkerStart start_;
  Descriptor output_{fcntl(result_stream(), F_DUPFD_CLOEXEC, 3)};
  Descriptor errors_{fcntl(STDERR_FILENO, F_DUPFD_CLOEXEC, 3)};
  CaseJournal journal_ = CaseJournal::create();
  WorkerBoard& board_ = journal_.board();
  std::optional<Interruptions> interruptions_{std::in_place};
  Orphans orphans_;
  Seconds start_up_limit_ = 30s + 4 * program_age();

  bool has_begun_ = false;
  int deaths_ = 0;
  int interrupt_ = 0;
  Seconds interrupted_at_{0};
  bool insists_ = false;
};

}  // namespace

std::string supervise(bool may_fork) {
  const bool forks = may_fork && host::numbers_in("/proc/self/task").size() == 1;
  if (!forks && has_read_input()) return read_input;
  flush_streams();
  // Otherwise each worker would write what waits in the buffers of the program's files.
  if (forks) std::fflush(nullptr);
  std::unique_ptr<Supervisor> supervisor;
  try {
    supervisor = std::make_unique<Supervisor>(forks ? WorkerStart::fork : WorkerStart::execute);
    supervisor->run();
    return "the program does not get this far when it is started again";
  } catch (const InForkedWorker&) {
    // It is never destroyed, and stays within reach, so that a leak checker does not report it.
    static Supervisor* volatile for_life = nullptr;
    for_life = supervisor.release();
    for_life->become_worker();
    return {};
  } catch (const MeasureError& error) {
    if (!supervisor || !supervisor->has_begun()) return error.what();
    remark(error.what());
    _exit(3);
  }
}

}  // namespace weir::micro
