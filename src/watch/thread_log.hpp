/// Folds what threads do, told in the order of time, into windows of bounded size.
#pragma once

#include <optional>
#include <unordered_map>

#include "watch/recording.hpp"

namespace weir::watch {

/// How many pauses, samples and threads are kept.
struct LogBudget {
  /// A run that fits is analysed exactly: 15 s at 10,000 switches a second.
  std::size_t first_window = 160'000;
  std::size_t later_window = 10'000;
  std::size_t windows = 17;
};

struct TaskId {
  int process = 0;
  int thread = 0;
};

/// It bears events that are missing, and those of threads that it does not know.
class ThreadLog {
 public:
  explicit ThreadLog(LogBudget budget = {}) : budget_(budget) {}

  /// One that is there already, and runs.
  void found(TaskId task, const std::string& name, Nanos time);
  /// It waits for a core at first.
  void born(TaskId task, int creator, Nanos time);
  void named(TaskId task, const std::string& name, bool by_exec, Nanos time);
  /// True if it was the last of its process.
  bool exited(int thread, Nanos time);

  void left_core(int thread, bool is_preemption, Nanos time);
  void got_core(int thread, Nanos time);
  /// `by` is the thread that ran then, or 0.
  void woken(int thread, Waker waker, int by, StackId by_stack, Nanos time);
  void sampled(int thread, const StackSample& sample);

  /// Of the wait that it is about to begin.
  void will_wait_at(int thread, const WaitSite& site);
  /// Of the wait that it is in, unless that proves to have ended before `seen`.
  void waits_at(int thread, const WaitSite& site, Nanos seen);
  /// Some of those whose present wait has not been looked at.
  [[nodiscard]] std::vector<TaskId> unseen_waits(std::size_t most) const;

  [[nodiscard]] bool is_alive(int thread) const { return live_.contains(thread); }
  /// Its counts are those so far.
  [[nodiscard]] const Recording& totals() const { return totals_; }
  [[nodiscard]] std::vector<TaskId> live_threads() const;
  void set_cores(int cores) { window_.cores = cores; }
  /// Begins another window if this one is full. All events until `time` must have been told.
  void advance(Nanos time);
  /// Fills in the windows and the totals.
  void finish(Nanos time, Recording& recording);

 private:
  struct State {
    ThreadIndex index = no_thread;
    std::optional<Pause> pause;
    /// What is known of its next wait before it has left its core.
    Pause next;
    std::optional<Nanos> seen_at;
    Nanos ran_from = 0;
  };

  State& add(TaskId task, Nanos time);
  /// Null unless it is alive.
  State* find(int thread);
  void end_pause(State& state, Nanos time);
  void close_window(Nanos time);
  void drop_a_window();

  LogBudget budget_;
  Window window_;
  std::size_t entries_ = 0;
  std::unordered_map<int, State> live_;
  /// A thread's last wake-up, of whoever joins it, comes after its exit.
  std::unordered_map<int, ThreadIndex> exited_;
  std::unordered_map<int, int> threads_of_process_;
  Recording totals_;
};

}  // namespace weir::watch
