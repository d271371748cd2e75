/// Fills in what the kernel did not tell: where each wait was, and who ended it.
#pragma once

#include <span>

#include "watch/analysis/jobs.hpp"

namespace weir::watch {

/// From a wake-up to the run on an idle core, at most, in a virtual machine.
inline constexpr Nanos wake_reach = 120 * microsecond;

/// Names each wait's call. One that was not looked at is taken to be where the most similar wait of
/// its job was.
void label_waits(Window& window, std::span<const JobId> jobs, const CallTree& tree);

/// For waits whose waker is unknown, finds the job that best explains when they end.
/// With `has_wakeups`, the kernel has told of nearly all, and what is left came from a thread's
/// end.
void infer_wakers(Window& window, std::span<const JobId> jobs, bool has_wakeups);

/// Takes a condition for a lock if its waiters run one at a time, and each gives way when asked.
void find_hidden_locks(Window& window, const CallTree& tree);

/// Whether another of the program's threads could end a wait there.
bool may_wait_for_thread(const WaitSite& site);

}  // namespace weir::watch
