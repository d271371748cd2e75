#pragma once

#include <cstdlib>
#include <string_view>

namespace weir::host {

/// Of this process's environment; empty if it is not set.
inline std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace weir::host
