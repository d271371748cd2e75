/// The cores that a live pipeline has to run on.
#pragma once

#include "host/cpu_quota.hpp"
#include "host/cpus.hpp"
#include "pipeline/recording.hpp"

namespace weir::pipeline {

/// Make it as the pipeline starts.
class AvailableCores {
 public:
  [[nodiscard]] double count() const { return count_; }

  /// Sets the recording's cores, and notes it if a CPU quota has paused the pipeline.
  void describe(Recording& recording) const {
    recording.cores = count_;
    const Seconds age = std::chrono::steady_clock::now() - start_;
    if (quota_.paused() - paused_before_ <= age / 100) return;
    recording.notes.push_back(
        "The " + host::describe_quota(quota_.cores().value_or(count_)) +
        " was used up. The pauses count as waits for a core, and are in the stages' times.");
  }

 private:
  double count_ = host::usable_cores();
  host::CpuQuota quota_;
  Seconds paused_before_ = quota_.paused();
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

}  // namespace weir::pipeline
