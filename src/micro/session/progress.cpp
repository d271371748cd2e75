#include "micro/session/progress.hpp"

#include <utility>

#include "micro/session/program.hpp"
#include "micro/session/streams.hpp"

namespace weir::micro {
namespace {

constexpr Seconds between_log_lines{60};

}  // namespace

ProgressLine::ProgressLine()
    : on_terminal_(host::takes_escapes(STDERR_FILENO)), last_line_(program_age()) {}

void ProgressLine::show(std::string_view text) {
  if (on_terminal_) {
    // The cursor goes back, so that what a case prints starts its own line.
    print_error(std::string{"\r\033[K"}.append(text) + '\r');
    is_shown_ = true;
  } else if (program_age() - last_line_ >= between_log_lines) {
    remark(text);
    last_line_ = program_age();
  }
}

void ProgressLine::clear() {
  if (std::exchange(is_shown_, false)) print_error("\r\033[K");
}

}  // namespace weir::micro
