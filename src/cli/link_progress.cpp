#include "cli/link_progress.hpp"

#include <unistd.h>

#include <cmath>

#include <fmt/format.h>

#include "cli/terminal.hpp"
#include "core/require.hpp"
#include "link/kind/slice.hpp"
#include "link/moment.hpp"

namespace weir::cli {
namespace {

Seconds parse_interval(const std::string& typed) {
  const Seconds interval = parse_seconds(typed);
  const double ticks = interval / link::tick_time;
  require(ticks > 0.5 && std::abs(ticks - std::round(ticks)) < 1e-6,
          "it must be a whole number of tenths of a second");
  return interval;
}

void show_live(const std::vector<Progress>& flows) {
  const Progress& first = flows.front();
  std::string line =
      fmt::format("{:5.0f} s", std::round((first.start + first.length).count()) + 0.0);
  for (const Progress& flow : flows) {
    line += fmt::format("    {} {}", flow.traffic, link::describe_slice(flow));
  }
  print_error(line + (first.warming_up ? "    warming up\n" : "\n"));
}

std::string interval_line(const Progress& flow) {
  return fmt::format("{:7.1f} to {:.1f} s    {} {}", flow.start.count(),
                     (flow.start + flow.length).count(), flow.traffic, link::describe_slice(flow));
}

void print_interval(const std::string& line, bool to_stderr) try {
  if (to_stderr) {
    print_error(line + '\n');
  } else {
    print(line + '\n');
  }
} catch (const MeasureError&) {
  // The result, which follows, will say that stdout is closed, and is still saved.
}

}  // namespace

void LinkProgress::declare(Arguments& arguments) {
  arguments.parsed("--interval", "TIME",
                   "Print each such stretch as it ends; JSON lines with --json", interval_,
                   parse_interval);
}

Watch LinkProgress::watch(const saving::Destination& destination) {
  Watch watch{.interrupt = &catch_interrupts()};
  if (isatty(STDERR_FILENO) != 0) {
    watch.on_progress = show_live;
    watch.on_step = [](const std::string& line) { print_error(line + '\n'); };
  }
  if (!interval_) return watch;
  const bool as_json = destination.json;
  const bool stdout_is_taken = destination.takes_stdout();
  const bool saves = !destination.files.empty();
  lines_.emplace([=](const std::string& line) {
    // The queue's own word on lines that it has dropped is no JSON.
    print_interval(line, stdout_is_taken || (as_json && !line.starts_with('{')));
    if (!saves) interrupt_if_unread();
  });
  watch.interval = *interval_;
  watch.on_progress = [this, as_json](const std::vector<Progress>& flows) {
    std::string lines;
    for (const Progress& flow : flows) {
      if (flow.warming_up) continue;
      lines += lines.empty() ? "" : "\n";
      lines += as_json ? link::slice_as_json(flow) : interval_line(flow);
    }
    if (lines_ && !lines.empty()) lines_->add(std::move(lines));
  };
  return watch;
}

}  // namespace weir::cli
