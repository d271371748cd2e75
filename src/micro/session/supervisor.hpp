/// Keeps a suite going when a case takes its process down.
#pragma once

#include <string>

namespace weir::micro {

/// Runs this program again as a worker, and once more after each case that ends or hangs one; then
/// ends as the last worker did. It returns only if the program cannot be run again, with the
/// reason. If `may_fork` and there is no other thread, workers are only forked: it returns in each,
/// where Worker::attach() then gives the worker.
std::string supervise(bool may_fork);

}  // namespace weir::micro
