#include "host/terminal.hpp"

#include <unistd.h>

#include <cstdlib>
#include <string_view>

namespace weir::host {
namespace {

std::string_view variable(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr ? value : "";
}

}  // namespace

bool takes_escapes(int descriptor) {
  const std::string_view kind = variable("TERM");
  return isatty(descriptor) == 1 && !kind.empty() && kind != "dumb";
}

bool takes_color(int descriptor) {
  return takes_escapes(descriptor) && variable("NO_COLOR").empty();
}

}  // namespace weir::host
