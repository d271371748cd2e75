#pragma once

#include <exception>

#include <weir/error.hpp>

namespace weir {

/// 2 for bad arguments or input, and 3 for whatever else kept a program from measuring.
inline int exit_status(const std::exception& error) {
  return dynamic_cast<const InputError*>(&error) != nullptr ? 2 : 3;
}

}  // namespace weir
