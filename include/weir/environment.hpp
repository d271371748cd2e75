/// What a result records about the machine that it was taken on.
#pragma once

#include <string_view>

#include <weir/value.hpp>

namespace weir {

/// Weir's version: "0.1.0".
std::string_view version();

/// Captured on the first call. It holds no environment variables and no tokens.
const Fields& environment();

}  // namespace weir
