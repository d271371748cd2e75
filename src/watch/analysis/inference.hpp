/// Fills in what the kernel did not tell: where each wait was, and who ended it.
#pragma once

#include <span>

#include "watch/analysis/jobs.hpp"

namespace weir::watch {

/// Names each wait's call. One that was not looked at is taken to be where the most similar wait of
/// its job was.
void label_waits(Window& window, std::span<const JobId> jobs, const CallTree& tree);

/// For waits whose waker is unknown, finds the job that best explains when they end.
/// With `has_wakeups`, the kernel has told of all that the program's running threads caused. What
/// is left came from a thread's end, or from outside, of which not every kernel tells.
void infer_wakers(Window& window, std::span<const JobId> jobs, bool has_wakeups);

/// Whether another of the program's threads could end a wait there.
bool may_wait_for_thread(const WaitSite& site);

}  // namespace weir::watch
