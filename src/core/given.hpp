/// Text that came through a C API.
#pragma once

#include <string>
#include <string_view>

#include <weir/error.hpp>

namespace weir {

/// Throws InputError if it is null.
inline std::string_view given(const char* text, std::string_view what) {
  if (text == nullptr) throw InputError(std::string{what} + " is null");
  return text;
}

}  // namespace weir
