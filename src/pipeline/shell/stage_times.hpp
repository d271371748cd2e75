/// Divides a stage's time, from readings of its processes. It is pure.
///
/// For a stage of one thread, the kernel counts the time that it runs or waits for a core, and the
/// samples only say why it slept. For a larger stage the samples also say whether any of it ran.
#pragma once

#include "pipeline/observation.hpp"
#include "pipeline/shell/process_tree.hpp"

namespace weir::pipeline::shell {

/// A stage's input or output. Either part may be unknown.
struct PipeSide {
  std::string file;
  std::optional<host::PipeLevel> level;
};

enum class StageActivity { running, starved, blocked, off_cpu };

/// A stage works if any of its threads does. Otherwise one that waits on its pipes speaks for all.
StageActivity activity_of(const TreeReading& tree, const PipeSide& input, const PipeSide& output);

class StageTimes {
 public:
  /// `span` is the time since the last reading.
  void add(Seconds span, const TreeReading& tree, StageActivity activity);
  /// The stage has ended, with this much CPU time.
  void close(Seconds cpu);

  [[nodiscard]] StageReading reading(const WorkerReading& worker = {WorkerState::finished}) const;

 private:
  Seconds cpu_{}, run_queue_{}, off_cpu_{}, starved_{}, blocked_{};
  /// CPU time beyond one core's worth.
  Seconds helper_cpu_{};
  /// The kernel's counts lag by up to a tick, so what they leave unexplained waits here.
  Seconds unexplained_{};
  StageActivity last_sleep_ = StageActivity::off_cpu;
};

}  // namespace weir::pipeline::shell
