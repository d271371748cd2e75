/// Ends the program on an error. A suite's code expects no exception, and may be built without.
#pragma once

#include <cstdlib>

#include <weir/error.hpp>

#include "micro/session/streams.hpp"

namespace weir::gbench {

[[noreturn]] inline void exit_with(const std::exception& error) {
  micro::remark(error.what());
  std::exit(dynamic_cast<const InputError*>(&error) != nullptr ? 2 : 3);
}

}  // namespace weir::gbench
