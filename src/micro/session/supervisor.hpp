/// Keeps a suite going when a case takes its process down.
#pragma once

#include <string>

namespace weir::micro {

/// Runs this program again as a worker, and once more after each case that ends or hangs one; then
/// ends as the last worker did. It returns only if the program cannot be run again, with the
/// reason.
std::string supervise();

}  // namespace weir::micro
