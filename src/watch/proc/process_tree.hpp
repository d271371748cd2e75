/// A process and all its descendants, as /proc shows them from one reading to the next.
#pragma once

#include <list>
#include <map>

#include "host/proc.hpp"
#include "host/schedstat.hpp"

namespace weir::watch {

/// A thread that sleeps in a call.
struct Sleeper {
  host::Call call;
  /// What it reads or writes; empty if that is only known to be some pipe.
  std::string file;
};

struct ProcessReading {
  int id = 0;
  /// The process under which it was found; 0 for the first.
  int found_under = 0;
  /// As last seen.
  host::ProcessStatus status;
  /// Threads that run, or wait for a core; and the others.
  std::size_t running = 0;
  std::vector<Sleeper> sleepers;
  /// It may still wait to be buried.
  bool has_ended = false;

  // The rest is since the last reading, or else since its birth.

  bool has_run = false;
  Seconds cpu{};
  Seconds run_queue{};
  /// What the children that it has buried used after they were last seen, or without being seen.
  Seconds unseen_cpu{};
  /// With that of such children. Absent if it is hidden.
  std::optional<host::Traffic> traffic;
};

class ProcessTree {
 public:
  explicit ProcessTree(int head);

  /// Parents come before their children. One that has gone is in one more reading, until which its
  /// entry stays in place. A thread that has not run since the last reading costs one system call.
  std::vector<const ProcessReading*> read();

 private:
  struct Thread {
    explicit Thread(const std::string& folder);

    host::ProcFile schedstat, syscall, wchan, stat, children;
    host::Schedule schedule;
    /// Absent while it runs.
    std::optional<Sleeper> sleeper;
  };

  /// Totals of a process and the children that it has buried.
  struct Totals {
    Seconds cpu{};
    host::Traffic traffic;
  };

  struct Member {
    Member(int id, int parent);

    ProcessReading reading;
    host::ProcFile stat, io;
    std::map<int, Thread> threads;
    /// Of all its threads, past and present; more exact than that of its status.
    Seconds thread_cpu{};
    std::optional<host::Traffic> traffic;
    /// What readings have given of it, and of the descendants that have gone. The kernel adds those
    /// to the parent's totals, where they must not count again.
    Seconds own_cpu_given{};
    Totals given;
    bool has_gone = false;
  };

  void read(Member& member);
  /// Whether it has run since the last reading; nothing if it has ended.
  std::optional<bool> read(Member& member, Thread& thread);
  static void give_what_is_new(Member& member);

  std::list<Member> members_;
  std::map<int, Member*> by_id_;
};

}  // namespace weir::watch
