#include "micro/session/options.hpp"

namespace weir::micro {

Options parse_options(std::vector<std::string>& /*arguments*/, Options defaults) {
  return defaults;
}

Options parse_options(int& /*argc*/, char** /*argv*/, Options defaults) { return defaults; }

std::string describe_flags() { return {}; }

}  // namespace weir::micro
