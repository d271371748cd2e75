#include "timing/kind/keys.hpp"

namespace weir::timing {

const CommandKind& command_kind() {
  static const CommandKind keys;
  return keys;
}

}  // namespace weir::timing
