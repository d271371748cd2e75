/// A process with its threads and all its descendants, which together are one stage.
#pragma once

#include <list>
#include <map>

#include "host/proc.hpp"
#include "host/schedstat.hpp"

namespace weir::pipeline::shell {

/// A thread that sleeps in a call.
struct Sleeper {
  host::Call::Kind kind = host::Call::Kind::other;
  /// What it reads or writes; empty if that is only known to be some pipe.
  std::string file;
};

/// A tree at one moment. Totals are since its birth, and include members that have ended.
struct TreeReading {
  /// Threads that run, or wait for a core.
  std::size_t running = 0;
  std::vector<Sleeper> sleepers;
  Seconds cpu{};
  /// Absent if any member hides it.
  std::optional<host::Traffic> traffic;
  /// Time on a core or waiting for one since the last reading; known if it was one thread.
  std::optional<Seconds> runnable;
};

class ProcessTree {
 public:
  explicit ProcessTree(int head);

  /// A member that has not run since the last reading costs one system call.
  const TreeReading& read();

  [[nodiscard]] const TreeReading& last() const { return reading_; }
  [[nodiscard]] bool has_ended() const { return members_.empty(); }
  [[nodiscard]] int head() const { return head_; }
  /// As last seen.
  [[nodiscard]] const host::ProcessStatus& head_status() const { return head_status_; }
  [[nodiscard]] bool has_had_children() const { return has_had_children_; }

 private:
  struct Thread {
    explicit Thread(const std::string& folder);

    host::ProcFile schedstat, syscall, wchan, stat, children;
    host::Schedule schedule;
    /// Absent while it runs.
    std::optional<Sleeper> sleeper;
  };

  struct Member {
    explicit Member(int number);

    int id;
    host::ProcFile stat, io;
    std::map<int, Thread> threads;
    host::ProcessStatus status;
    /// Of all its threads, past and present; more exact than that of `status`.
    Seconds thread_cpu{};
    std::optional<host::Traffic> traffic;
    bool has_ended = false;

    [[nodiscard]] Seconds cpu() const;
  };

  void read(Member& member);
  /// Whether it has run since the last reading; nothing if it has ended.
  std::optional<bool> read(Member& member, Thread& thread);
  void retire_ended();

  int head_;
  /// Parents come before their children, so that a child's totals are never counted in both.
  std::list<Member> members_;
  std::map<int, Member*> by_id_;
  host::ProcessStatus head_status_;
  TreeReading reading_;
  /// Of members that ended with no member left to inherit their totals.
  Seconds retired_cpu_{};
  host::Traffic retired_traffic_;
  Seconds runnable_{};
  bool was_alone_ = true;
  bool has_had_children_ = false;
};

}  // namespace weir::pipeline::shell
