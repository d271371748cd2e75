#include "host/terminal.hpp"

#include <unistd.h>

#include "host/variable.hpp"

namespace weir::host {

bool takes_escapes(int descriptor) {
  const std::string_view kind = variable("TERM");
  return isatty(descriptor) == 1 && !kind.empty() && kind != "dumb";
}

bool takes_color(int descriptor) {
  return takes_escapes(descriptor) && variable("NO_COLOR").empty();
}

}  // namespace weir::host
