/// Divides a stage's time, from readings of its processes. It is pure.
///
/// For a stage of one thread, the kernel counts the time that it runs or waits for a core, and the
/// samples only say why it slept. For a larger stage the samples also say whether any of it ran.
#pragma once

#include <span>

#include "pipeline/observation.hpp"
#include "watch/proc/process_tree.hpp"

namespace weir::pipeline::shell {

/// A stage's processes at one moment. Totals are since its start.
struct StageSample {
  /// Threads that run, or wait for a core.
  std::size_t running = 0;
  /// But for those that only wait for a step to end.
  std::vector<watch::Sleeper> sleepers;
  Seconds cpu{};
  Seconds run_queue{};
  /// Time on a core or waiting for one since the last reading; known if it was one thread.
  std::optional<Seconds> runnable;
};

/// An input or an output of a stage. With no channel, it leads outside.
struct PipeSide {
  std::string file;
  std::optional<host::PipeLevel> level;
  std::optional<std::size_t> channel;

  [[nodiscard]] bool has_channel() const { return channel.has_value(); }
};

enum class StageActivity { running, starved, blocked, off_cpu, idle };

struct Doing {
  StageActivity activity = StageActivity::idle;
  /// What it is starved or blocked on.
  std::optional<std::size_t> channel;

  bool operator==(const Doing&) const = default;
};

/// A stage works if any of its threads does. Otherwise one that waits on its pipes speaks for all.
Doing activity_of(const StageSample& stage, std::span<const PipeSide> inputs,
                  std::span<const PipeSide> outputs);

class StageTimes {
 public:
  /// `span` is the time since the last reading.
  void add(Seconds span, const StageSample& stage, StageActivity activity);
  /// The stage has ended, or has for now, with this much CPU time.
  void close(Seconds cpu);

  [[nodiscard]] StageReading reading(const WorkerReading& worker = {WorkerState::finished}) const;

 private:
  Seconds cpu_{}, run_queue_{}, off_cpu_{}, starved_{}, blocked_{};
  /// Beyond one thread's worth.
  Seconds helper_cpu_{}, helper_run_queue_{};
  /// The kernel's counts lag by up to a tick, so what they leave unexplained waits here.
  Seconds unexplained_{};
  StageActivity last_sleep_ = StageActivity::off_cpu;
};

}  // namespace weir::pipeline::shell
