/// Follows a link measurement from the command: Ctrl-C, and a line each second on a terminal.
#pragma once

#include <weir/link.hpp>

namespace weir::cli {

Watch watch_from_terminal();

}  // namespace weir::cli
