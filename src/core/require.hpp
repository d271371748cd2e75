/// States a rule that options must keep.
#pragma once

#include <string>

#include <weir/error.hpp>

namespace weir {

inline void require(bool holds, const std::string& otherwise) {
  if (!holds) throw InputError(otherwise);
}

}  // namespace weir
