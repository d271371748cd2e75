#include "micro/kind/keys.hpp"

namespace weir::micro {

const MicroKind& micro_kind() {
  static const MicroKind keys;
  return keys;
}

}  // namespace weir::micro
