/// What a function's run holds. docs/results.md explains each key.
#pragma once

#include "core/kind.hpp"

namespace weir::micro {

struct MicroKind : Kind {
  MicroKind() : Kind("micro") {}
};

const MicroKind& micro_kind();

}  // namespace weir::micro
