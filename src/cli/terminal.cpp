#include "cli/terminal.hpp"

#include <poll.h>

#include <climits>
#include <csignal>
#include <ctime>

#include "core/descriptor.hpp"

namespace weir::cli {
namespace {

std::atomic<bool> interrupted = false;
std::atomic<std::int64_t> interrupted_at_ms = 0;

/// `timeout` and some terminals deliver one request as two signals.
constexpr std::int64_t same_request_ms = 500;

void on_interrupt(int number) {
  timespec time{};
  clock_gettime(CLOCK_MONOTONIC, &time);
  const std::int64_t now_ms = time.tv_sec * 1000 + time.tv_nsec / 1'000'000;
  if (!interrupted.exchange(true)) {
    interrupted_at_ms = now_ms;
  } else if (interrupted_at_ms != 0 && now_ms - interrupted_at_ms >= same_request_ms) {
    std::signal(number, SIG_DFL);
    std::raise(number);
  }
}

/// Takes off `text` what has been written.
void print_lines(std::string_view& text) {
  while (!text.empty()) {
    const std::size_t last_line_end = text.rfind('\n', PIPE_BUF - 1);
    const std::string_view lines =
        last_line_end == std::string_view::npos ? text : text.substr(0, last_line_end + 1);
    write_all(STDOUT_FILENO, lines, "cannot write to stdout");
    text.remove_prefix(lines.size());
  }
}

}  // namespace

void prepare_process() {
  for (const int number : {SIGPIPE, SIGXFSZ}) {
    // Unlike SIG_IGN, a handler does not pass to the programs that this one starts.
    if (std::signal(number, [](int) {}) == SIG_IGN) std::signal(number, SIG_IGN);
  }
}

void print(std::string_view text) { print_lines(text); }

void print_result(std::string_view text, const std::function<std::string()>& figures) {
  std::string_view rest = text;
  try {
    print_lines(rest);
  } catch (const MeasureError&) {
    // A reader that leaves midway, as `head` does, has what it wanted.
    if (rest.size() == text.size() || lseek(STDOUT_FILENO, 0, SEEK_CUR) >= 0)
      print_error(figures());
    throw;
  }
}

const std::atomic<bool>& catch_interrupts() {
  struct sigaction action {};
  action.sa_handler = on_interrupt;
  sigaction(SIGINT, &action, nullptr);
  sigaction(SIGTERM, &action, nullptr);
  // Under nohup it is ignored, and must stay so.
  struct sigaction hangup {};
  sigaction(SIGHUP, nullptr, &hangup);
  if (hangup.sa_handler != SIG_IGN) sigaction(SIGHUP, &action, nullptr);
  return interrupted;
}

void interrupt_if_unread() {
  // With no events asked for, only an error or a hang-up counts.
  pollfd out{STDOUT_FILENO, 0, 0};
  if (!interrupted && poll(&out, 1, 0) > 0) on_interrupt(SIGPIPE);
}

}  // namespace weir::cli
