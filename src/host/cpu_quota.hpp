/// The CPU quota of this process's cgroup, and what it has cost.
///
/// A quota is handed out a period at a time, usually 100 ms. Once the cgroup's processes have used
/// it up, the kernel pauses them all until the next period.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include <weir/clock.hpp>

#include "host/environment/folder.hpp"

namespace weir::host {

class CpuQuota {
 public:
  /// Of this cgroup and its ancestors, as far as they are mounted. A test can give another `root`.
  explicit CpuQuota(const Folder& root = Folder{""});

  /// How many cores' worth of time the tightest allows; nothing without a quota.
  [[nodiscard]] std::optional<double> cores() const { return cores_; }
  /// The pauses so far, summed over the cores, so it can grow faster than the clock. Without a
  /// quota it is 0, and reads no file.
  [[nodiscard]] Seconds paused() const;

 private:
  std::optional<double> cores_;
  std::vector<Folder> limited_;
};

/// "CPU quota of 0.5 cores".
std::string describe_quota(double cores);

}  // namespace weir::host
