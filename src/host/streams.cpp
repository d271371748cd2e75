#include "host/streams.hpp"

#include <fcntl.h>

#include <cstdio>

#include "core/descriptor.hpp"
#include "core/held_signals.hpp"
#include "core/printable.hpp"
#include "host/variable.hpp"

namespace weir::host {
namespace {

/// Not with /dev/null, which /dev/stdout would then open, and lose a result in.
[[gnu::constructor]] void reserve_closed_streams() {
  for (const int stream : {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}) {
    if (fcntl(stream, F_GETFD) < 0) ::open("/", O_PATH | O_CLOEXEC);
  }
}

}  // namespace

bool print_error(std::string_view text) try {
  const HeldSignals held;
  std::fflush(stderr);
  write_all(STDERR_FILENO, text, "stderr");
  return true;
} catch (const MeasureError&) {
  return false;
}

void complain(std::string_view message) { print_error("weir: " + printable(message) + '\n'); }

bool takes_escapes(int descriptor) {
  const std::string_view kind = variable("TERM");
  return isatty(descriptor) == 1 && !kind.empty() && kind != "dumb";
}

bool takes_color(int descriptor) {
  return takes_escapes(descriptor) && variable("NO_COLOR").empty();
}

}  // namespace weir::host
