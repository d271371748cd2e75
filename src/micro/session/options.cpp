#include "micro/session/options.hpp"

namespace weir::micro {

Options parse_options(std::vector<std::string>& /*arguments*/, Options defaults) {
  return defaults;
}

}  // namespace weir::micro
