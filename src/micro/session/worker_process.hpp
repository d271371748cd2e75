/// Keeps a suite going when a case takes its process down. A worker, as its supervisor sees it, is
/// this program, executed again.
#pragma once

#include <sys/types.h>

#include <array>
#include <csignal>
#include <optional>
#include <string>
#include <vector>

#include "micro/session/journal.hpp"

namespace weir::micro {

inline constexpr std::array requests_to_end{SIGINT, SIGTERM, SIGHUP};
/// For the program's own handler of one. It also hides that `timeout` and some terminals deliver
/// one request as two signals.
inline constexpr std::chrono::milliseconds interrupt_grace{500};

/// For a worker that is only to write what there is.
inline void ignore_requests_to_end() {
  for (const int number : requests_to_end) std::signal(number, SIG_IGN);
}

enum class WorkerStart { execute, fork };

class WorkerProcess {
 public:
  /// It starts with its output muted, and dies with the calling thread. If the board says to wind
  /// up, it ignores the signals that ask for that. Throws MeasureError.
  WorkerProcess(const CaseJournal& journal, WorkerStart start);
  WorkerProcess(const WorkerProcess&) = delete;
  WorkerProcess& operator=(const WorkerProcess&) = delete;
  /// Kills it, if it has not ended.
  ~WorkerProcess();

  /// 0 in the new process itself, after WorkerStart::fork.
  [[nodiscard]] pid_t id() const { return id_; }
  void signal(int number) const;
  /// As from waitpid(), once it has ended.
  std::optional<int> status();
  /// The same, after waiting for that, for `most` at most.
  std::optional<int> wait(std::chrono::milliseconds most);

 private:
  pid_t id_ = 0;
  std::optional<int> status_;
};

/// While it lasts, the processes that a worker leaves behind become children of this one.
class Orphans {
 public:
  Orphans();
  Orphans(const Orphans&) = delete;
  Orphans& operator=(const Orphans&) = delete;
  ~Orphans();

  /// Kills them and theirs, but no child that this process had before.
  void end() const;

 private:
  std::vector<int> own_;
};

/// Runs this program again as a worker, and once more after each case that ends or hangs one; then
/// ends as the last worker did. It returns only if the program cannot be run again, with the
/// reason. If `may_fork` and there is no other thread, workers are only forked: it returns in each,
/// where SuiteWorker::attach() then gives the worker.
std::string supervise(bool may_fork);

}  // namespace weir::micro
