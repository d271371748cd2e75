/// What belongs to the whole program: its settings and its end.
#pragma once

#include <cstdlib>

#include "gbench/family.hpp"
#include "micro/front.hpp"

namespace weir::gbench {

/// The defaults before Initialize(), and what the flags have made of them after it.
micro::Options& options();

/// A suite's code expects no exception, and may be built without.
[[noreturn]] inline void exit_with(const std::exception& error) {
  std::exit(micro::complain(error));
}

}  // namespace weir::gbench
