/// Ends the program on an error. A suite's code expects no exception, and may be built without.
#pragma once

#include <cstdlib>

#include <weir/error.hpp>

#include "micro/front.hpp"

namespace weir::gbench {

[[noreturn]] inline void exit_with(const std::exception& error) {
  std::exit(micro::complain(error));
}

}  // namespace weir::gbench
