/// What limits a recorded program, and what would make it faster. It reads no clock.
#pragma once

#include "watch/analysis/graph.hpp"

namespace weir::watch {

/// Something that could be made faster.
struct Target {
  Activity activity = Activity::cpu;
  /// Where the time is spent or, for a wait, who called it; none for all of a job's activity.
  FunctionId function = no_function;
  /// Of a function that several call: only its time under this one.
  FunctionId caller = no_function;
  /// With all that the function calls, for work that is spread over many.
  bool is_inclusive = false;
  /// Only this job's.
  std::optional<JobId> job;

  [[nodiscard]] bool covers(const Mix& mix, StackId stack, const CallTree& tree) const;
  auto operator<=>(const Target&) const = default;
};

struct Prospect {
  Target target;
  /// Those with the most of its time.
  JobId job = 0;
  StackId stack = no_stack;
  /// Of the critical path; the part of that under a lock that others want; and of all CPU time.
  double path_share = 0;
  double locked_share = 0;
  double cpu_share = 0;
  /// As shares: 0.2 means that the program would do 20% more in the same time.
  std::optional<double> gain_from_a_fifth;
  std::optional<double> gain_from_twice;
  /// What has most of the critical path once this is twice as fast; nothing if that is the cores.
  std::optional<Target> next;
};

enum class ProgramLimit { cpu, waiting, lock, cores, input };

/// Each keeps a verdict from being confident.
enum class Doubt {
  lost_events,
  too_short,
  close_rival,
  spread,
  unsure_wakers,
  unexplained,
  bad_replay,
  other_work,
  stopped_together,
  unpaced_input,
  no_stacks
};

struct Waiting {
  JobId waiter = 0;
  /// Nothing for a timer, a device or the outside.
  std::optional<JobId> on;
  Activity activity = Activity::thread;
  FunctionId function = no_function;
  /// Summed over the waiter's threads.
  double seconds = 0;
};

struct JobTimes {
  /// Each is summed over its threads.
  double alive = 0;
  double cpu = 0;
  double ready = 0;
  /// Of the critical path.
  double path_share = 0;
};

/// A part of the run: one of some equal slices, or a phase.
struct Period {
  double start = 0;
  double seconds = 0;
  /// By job: the cores that it used, and its share of the critical path. Empty if nothing was kept.
  std::vector<double> cores;
  std::vector<double> path;
  /// Of a phase: what has most of its path.
  std::optional<Target> limit;
};

struct StackTime {
  Activity activity = Activity::cpu;
  JobId job = 0;
  StackId stack = no_stack;
  double seconds = 0;
};

/// A part of the critical path that is spent on one thing.
struct PathStretch {
  Nanos start = 0;
  Nanos end = 0;
  JobId job = 0;
  Activity activity = Activity::cpu;
  FunctionId function = no_function;
};

struct Findings {
  double seconds = 0;
  int cores = 1;
  Jobs jobs;
  std::vector<JobTimes> job_times;
  /// The best first. It is empty if nothing was seen.
  std::vector<Prospect> prospects;
  ProgramLimit limit = ProgramLimit::cpu;
  std::vector<Doubt> doubts;

  /// The critical path's waits for a core: behind the program's own threads, and behind others.
  double crowded_share = 0;
  double neighbour_share = 0;
  std::optional<double> gain_from_cores;

  /// The longest first.
  std::vector<Waiting> waits;
  std::vector<Period> timeline;
  std::vector<Period> phases;
  /// Activity::none is a wait for a core.
  std::vector<StackTime> on_path;
  std::vector<StackTime> on_cpu;
  /// In the order of time.
  std::vector<PathStretch> path;
  std::set<JobId> followers;
  std::optional<std::pair<JobId, JobId>> stopped_together;
  std::optional<JobId> rival;
};

/// It fills in the recording's waits with what it infers of them.
Findings analyse(Recording& recording);

}  // namespace weir::watch
