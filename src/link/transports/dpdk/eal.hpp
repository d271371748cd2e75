/// DPDK's environment layer, which starts once in a process and stays.
#pragma once

#include <string>
#include <string_view>

namespace weir::link::dpdk {

/// What the first run's device needs. DPDK cannot see that, since it starts without the device.
struct Needs {
  bool huge_pages = false;
  /// No IOMMU translates for it, as in most virtual machines.
  bool physical_addresses = false;
};

/// `arguments` are the user's. Unless they say otherwise, it probes no device, shares no files, and
/// does without huge pages where there are few, unless it needs them.
/// Throws InputError if they are wrong, or it has been started with others.
void start_eal(const std::string& arguments, Needs needs);

/// Gives the calling thread its own cache in every pool, until it ends.
void register_thread();

/// Throws MeasureError if `result` is a negative errno value, with what DPDK last logged.
void check(int result, std::string_view what);
/// What DPDK has logged since the last call, as the end of a sentence.
std::string take_log();

/// While one exists, DPDK's interrupt thread does nothing. That thread unmaps a memif's rings as
/// soon as the peer has gone, even under a thread that is reading them.
class InterruptPause {
 public:
  InterruptPause();
  ~InterruptPause();
  InterruptPause(const InterruptPause&) = delete;
  InterruptPause& operator=(const InterruptPause&) = delete;
};

}  // namespace weir::link::dpdk
