#include "compare/kind/keys.hpp"

namespace weir::compare {

const ComparisonKind& comparison_kind() {
  static const ComparisonKind keys;
  return keys;
}

}  // namespace weir::compare
