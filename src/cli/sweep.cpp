#include <sys/ioctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include <weir/sweep.hpp>
#include <weir/units.hpp>

#include "cli/delivery.hpp"
#include "cli/terminal.hpp"
#include "core/printable.hpp"
#include "host/streams.hpp"
#include "sweep/folder.hpp"
#include "sweep/schedule.hpp"

namespace weir::cli {
namespace {

void show_sweep_progress(const SweepProgress& progress) {
  constexpr std::size_t width = 20;
  const double share = progress.elapsed / (progress.elapsed + progress.left + Seconds{1e-3});
  const std::string line = fmt::format(
      "[{:<{}}] {}/{}, {} left  {}", std::string(static_cast<std::size_t>(share * width), '#'),
      width, progress.done + 1, progress.total, sweep::format_duration(progress.left),
      printable(progress.cell));
  winsize terminal{};
  ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal);
  // A line that wraps cannot be cleared.
  const int columns = terminal.ws_col > 0 ? terminal.ws_col : 80;
  print_error(fmt::format("{}{:.{}}", clear_line, line, columns - 1));
}

class SweepCommand final : public Command {
 public:
  [[nodiscard]] Help help() const override {
    return {"sweep", "Run a plan of many measurements, and write a report",
            "  weir sweep\n"
            "  weir sweep platform --site lab.toml --dry-run\n"
            "  weir sweep plan.toml --dir results --out report.md\n"
            "  weir sweep --resume --dir results"};
  }

  void declare(Arguments& arguments) override {
    arguments.text("PLAN", "survey|platform|loss|FILE", "A built-in plan (survey), or a TOML file",
                   options_.plan);
    arguments.text("--site", "FILE", "A second TOML file, with this platform's hosts and cores",
                   options_.site);
    arguments.text("--dir", "DIR", "The result folder (a new one under ./weir-results)", folder_);
    arguments.flag("--dry-run", "List the cells and their time, and run nothing", dry_run_);
    arguments.flag("--resume", "Go on with the sweep in --dir, or with the latest",
                   options_.resume);
    arguments.parsed("--seed", "N", "Fix the random order of the cells", options_.seed,
                     parse_count);
    destination_.declare(arguments);
    arguments.exclusive("--dry-run", "--json");
    arguments.exclusive("--dry-run", "--out");
  }

  Exit run() override {
    options_.folder = folder_;
    options_.anonymous = destination_.anonymous;
    if (dry_run_) {
      print(to_console(list_sweep(options_)));
      return Exit::valid;
    }
    check_out();
    SweepResult sweep;
    try {
      sweep = measure();
    } catch (const MeasureError& error) {
      return deliver_failure(destination_, "sweep", error);
    }
    std::string summary = to_console(sweep);
    const Exit status =
        std::max(exit_for(sweep.result), sweep.meets_limits() ? Exit::valid : Exit::invalid);
    if (destination_.json) print_error(summary);
    const std::string label = std::filesystem::path(options_.plan).stem();
    NamedResult named{label.empty() ? "sweep" : label, std::move(sweep.result)};
    // The sweep has done that, with aliases that hold over all its cells.
    destination_.anonymous = false;
    return deliver(destination_, named, [&] { return summary; }) ? status : Exit::could_not_measure;
  }

 private:
  void check_out() const {
    const bool takes_latest = options_.resume && folder_.empty();
    const std::array<std::filesystem::path, 3> inputs{
        options_.plan, options_.site, takes_latest ? sweep::default_parent : folder_};
    destination_.check(inputs, saving::Endings::known);
  }

  [[nodiscard]] SweepResult measure() const {
    SweepWatch watch{.interrupt = &catch_interrupts()};
    watch.on_unsaved = [](const Result& cell) { print_error(to_console(cell)); };
    if (isatty(STDERR_FILENO) == 0) return run_sweep(options_, watch);
    watch.on_start = [](const std::filesystem::path& folder) {
      print_error(fmt::format("Results go to {}\n", printable(folder.string())));
    };
    if (!host::takes_escapes(STDERR_FILENO)) return run_sweep(options_, watch);
    watch.on_progress = show_sweep_progress;
    const LineEraser eraser;
    return run_sweep(options_, watch);
  }

  SweepOptions options_;
  std::string folder_;
  bool dry_run_ = false;
  Destination destination_;
};

}  // namespace

std::unique_ptr<Command> sweep_command() { return std::make_unique<SweepCommand>(); }

}  // namespace weir::cli
