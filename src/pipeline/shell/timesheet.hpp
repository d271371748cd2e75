/// Divides a stage's time, from readings of its family. It is pure.
///
/// For a stage of one thread, the kernel counts the time that it runs or waits for a core, and the
/// samples only say why it slept. For a larger stage the samples also say whether any of it ran.
#pragma once

#include "pipeline/observation.hpp"
#include "pipeline/shell/family.hpp"

namespace weir::pipeline::shell {

/// A stage's input or output. Either part may be unknown.
struct Side {
  std::string file;
  std::optional<host::PipeLevel> level;
};

enum class Activity { running, starved, blocked, off_cpu };

/// A stage works if any of its threads does. Otherwise one that waits on its pipes speaks for all.
Activity activity_of(const FamilyReading& family, const Side& input, const Side& output);

class Timesheet {
 public:
  /// `span` is the time since the last reading.
  void add(Seconds span, const FamilyReading& family, Activity activity);
  /// The stage has ended, with this much CPU time.
  void close(Seconds cpu);

  [[nodiscard]] StageReading reading() const;

 private:
  Seconds cpu_{}, run_queue_{}, off_cpu_{}, starved_{}, blocked_{};
  /// CPU time beyond one core's worth.
  Seconds helper_cpu_{};
  /// The kernel's counts lag by up to a tick, so what they leave unexplained waits here.
  Seconds unexplained_{};
  Activity last_sleep_ = Activity::off_cpu;
};

}  // namespace weir::pipeline::shell
