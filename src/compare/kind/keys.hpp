/// What a comparison's run holds. docs/results.md explains each key.
#pragma once

#include "core/kind.hpp"

namespace weir::compare {

struct ComparisonKind : Kind {
  ComparisonKind() : Kind("comparison") {}
};

const ComparisonKind& comparison_kind();

}  // namespace weir::compare
