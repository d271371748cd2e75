#include "cli/live_line.hpp"

#include <unistd.h>

#include <fmt/core.h>

#include "cli/terminal.hpp"

namespace weir::cli {
namespace {

void show_live(const std::vector<Progress>& flows) {
  if (flows.empty()) return;
  std::string line = fmt::format("{:5.0f} s", flows.front().elapsed.count());
  for (const Progress& flow : flows) {
    line += fmt::format("    {} ", flow.traffic);
    line += flow.mean_round_trip ? fmt::format("{}, mean {}", to_string(flow.received_messages),
                                               to_string(*flow.mean_round_trip))
                                 : fmt::format("{} ({})", to_string(flow.received_bits),
                                               to_string(flow.received_messages));
  }
  print_error(line + (flows.front().warming_up ? "    warming up\n" : "\n"));
}

}  // namespace

Watch watch_from_terminal() {
  Watch watch{.interrupt = &catch_interrupts()};
  if (isatty(STDERR_FILENO) != 0) {
    watch.on_progress = show_live;
    watch.on_step = [](const std::string& line) { print_error(line + '\n'); };
  }
  return watch;
}

}  // namespace weir::cli
