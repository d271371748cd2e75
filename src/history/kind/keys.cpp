#include "history/kind/keys.hpp"

namespace weir::history {

const BisectionKind& bisection_kind() {
  static const BisectionKind keys;
  return keys;
}

}  // namespace weir::history
