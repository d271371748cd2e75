/// Stands in for context switches where perf is forbidden: a thread is taken to have been, since
/// the last look, in the state in which /proc shows it now.
#pragma once

#include <map>

#include "host/proc.hpp"
#include "host/schedstat.hpp"
#include "watch/proc/waiting_thread.hpp"

namespace weir::watch {

class ThreadPoller {
 public:
  /// With `may_stop`, each look also samples the threads that run.
  ThreadPoller(int root, ThreadLog& log, Unwinder& unwinder, bool may_stop)
      : root_(root), log_(log), unwinder_(unwinder), may_stop_(may_stop) {}

  void poll(Nanos now);

 private:
  struct Polled {
    explicit Polled(TaskId id);

    TaskId task;
    host::ProcFile stat, schedstat;
    host::Schedule schedule;
    std::string name;
    bool waits = false;
    /// Time that the kernel says it has waited for a core, and the log has not been told of.
    Nanos untold_delay = 0;
  };

  void find_new_threads();
  /// False if it has ended.
  bool look_at(Polled& thread, Nanos now);

  int root_;
  ThreadLog& log_;
  Unwinder& unwinder_;
  bool may_stop_;
  std::map<int, Polled> threads_;
  Nanos last_ = 0;
  bool is_first_ = true;
};

}  // namespace weir::watch
