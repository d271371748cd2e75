#include "host/progress_line.hpp"

#include <unistd.h>

#include <string>
#include <utility>

#include "host/streams.hpp"

namespace weir::host {
namespace {

constexpr std::chrono::seconds between_log_lines{30};

}  // namespace

ProgressLine::ProgressLine() : on_terminal_(takes_escapes(STDERR_FILENO)) {}

void ProgressLine::show(std::string_view text) {
  const auto now = std::chrono::steady_clock::now();
  if (on_terminal_) {
    // The cursor goes back, so that what a case prints starts its own line.
    print_error(std::string{clear_line}.append(text) + '\r');
    is_shown_ = true;
  } else if (now - last_line_ >= between_log_lines) {
    complain(text);
    last_line_ = now;
  }
}

void ProgressLine::clear() {
  if (std::exchange(is_shown_, false)) print_error(clear_line);
}

}  // namespace weir::host
