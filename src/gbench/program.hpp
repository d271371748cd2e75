/// The settings of the whole program.
#pragma once

#include "micro/session/options.hpp"

namespace weir::gbench {

/// The defaults before Initialize(), and what the flags have made of them after it.
micro::Options& options();

}  // namespace weir::gbench
