/// What happened between two instants of a recording. Times are in seconds.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "pipeline/recording.hpp"

namespace weir::pipeline {

/// The windows from `first` up to, and not including, `last`.
struct Range {
  std::size_t first = 0;
  std::size_t last = 0;

  [[nodiscard]] std::size_t size() const { return last > first ? last - first : 0; }
};

using Amount = std::optional<double>;

struct LockUsage {
  double waited = 0;
  double held = 0;
};

struct StageUsage {
  Amount items, working, starved, blocked, cpu, helper_cpu, run_queue, spinning, cpu_while_waiting;
  Amount helper_run_queue, thread_wait, alone;
  /// By lock.
  std::vector<LockUsage> locks;

  /// Its workers' and its helpers', for its work.
  [[nodiscard]] double all_cpu() const { return cpu.value_or(0) + helper_cpu.value_or(0); }
  [[nodiscard]] double cpu_with_waits() const { return all_cpu() + cpu_while_waiting.value_or(0); }
};

struct ChannelUsage {
  Amount pushes, pops, drops, overflows, bytes, starved, blocked;
  /// By how much its fill rose.
  double growth = 0;
  FillTally fill;

  /// What was sent its way, lost items included.
  [[nodiscard]] Amount offered() const;
};

struct PipelineUsage {
  /// Since the recording began.
  double start = 0;
  double seconds = 0;
  std::vector<StageUsage> stages;
  std::vector<ChannelUsage> channels;
  Amount media_time;
};

PipelineUsage usage(const Recording& recording, Range range);

/// The totals as window `index` opens; the count of windows gives those at the end.
const Reading& boundary(const Recording& recording, std::size_t index);

double seconds_in(const Recording& recording, Range range);

/// Cuts a range into at most `count` parts of about the same length of time.
std::vector<Range> split(const Recording& recording, Range range, std::size_t count);

/// The mean fill as a share of the capacity, if both are known.
Amount fill_share(const ChannelInfo& info, const FillTally& fill);

}  // namespace weir::pipeline
