/// Fills in what the kernel did not tell: where each wait was, and who ended it.
#pragma once

#include <span>

#include "watch/analysis/jobs.hpp"

namespace weir::watch {

/// Names each wait's call. One that was not looked at is taken to be where the most similar wait of
/// its job was.
void label_waits(Window& window, std::span<const JobId> jobs, const CallTree& tree);

/// For waits whose waker is unknown, finds the job that best explains when they end.
void infer_wakers(Window& window, std::span<const JobId> jobs);

/// Whether another of the program's threads could end a wait there.
bool may_wait_for_thread(const WaitSite& site);

}  // namespace weir::watch
