#include <algorithm>
#include <array>

#include <fmt/core.h>

#include "cli/comparing.hpp"
#include "cli/terminal.hpp"
#include "core/printable.hpp"
#include "core/require.hpp"
#include "host/progress_line.hpp"
#include "report/model/quantity.hpp"
#include "timing/command_runs.hpp"

namespace weir::cli {
namespace {

constexpr std::array<std::string_view, 3> fail_on_names{"regression", "inconclusive", "layout"};

std::string progress_text(const CompareProgress& progress) {
  if (!progress.explaining.empty())
    return "finding why " + printable(progress.explaining) + " is slower";
  return fmt::format("{} of {} settled, after {}", progress.settled,
                     report::counted(progress.cases, "case"),
                     report::counted(progress.pairs, "pair"));
}

class CompareCommand final : public Command {
 public:
  [[nodiscard]] Help help() const override {
    return {"compare", "Tell whether a change made something slower",
            "  weir compare old/bench new/bench\n"
            "  weir compare old/bench new/bench --filter sort --threshold 0.5% --out pr.md\n"
            "  weir compare old/bench new/bench -- --data big.bin\n"
            "  weir compare old/bench new/bench --metric real_time_ns --metric allocations\n"
            "  weir compare --commands 'make -j1' 'make -j4' --prepare 'make clean'\n"
            "  weir compare --commands 'gzip -1 -c log' 'gzip -9 -c log'\n"
            "  weir compare last-week/ today/"};
  }

  void declare(Arguments& arguments) override {
    arguments.text("OLD", "PATH", "A benchmark program, a result file or folder, or a command",
                   old_);
    arguments.text("NEW", "PATH", "The same, after the change", new_);
    comparing_.declare(arguments, "OLD and NEW are command lines: compare time and peak memory");
    arguments.choice<FailOn>(
        "--fail-on", fail_on_names,
        "Fail on a regression (default); or also on an unclear case, or one slowed by layout",
        fail_on_);
    arguments.flag("--no-causes", "Do not sample slower cases for the functions to blame",
                   omits_causes_);
    comparing_.declare_commands(arguments);
    destination_.declare(arguments);
    exports_.declare(arguments);
  }

  Exit run() override {
    check();
    NamedResult named{std::string{compare::comparison_kind().name}};
    Result& result = named.result;
    try {
      result = measure();
    } catch (const MeasureError& error) {
      return deliver_failure(destination_, compare::comparison_kind().name, error);
    }
    bool is_saved = deliver(destination_, named,
                            [&] { return exports_.takes_stdout() ? "" : to_console(result); });
    is_saved &= exports_.save({result.environment, timed_}, destination_);
    if (!is_saved || !is_whole(result)) return Exit::could_not_measure;
    require(compared_anything(result), "the two sides have no case in common");
    return passes_gate(result, fail_on_) ? Exit::valid : Exit::invalid;
  }

 private:
  void check() const {
    const bool has_variables = !comparing_.flags.patterns.variables.empty();
    require(!old_.empty() && (!new_.empty() || has_variables),
            "give the old side and the new one; see --help");
    comparing_.check();
    require(comparing_.are_commands || exports_.empty(), "hyperfine's exports are for --commands");
    destination_.check(std::array<std::filesystem::path, 2>{old_, new_}, saving::Endings::known);
    exports_.check(destination_);
  }

  [[nodiscard]] Result measure() {
    options_.causes = !omits_causes_;
    options_.anonymous = destination_.anonymous;
    options_.interrupt = &catch_interrupts();
    host::ProgressLine line;
    options_.on_progress = [&](const CompareProgress& progress) {
      line.show(progress_text(progress));
    };
    if (!comparing_.are_commands) return compare_paths(old_, new_, options_);
    return measure_commands(comparing_.commands(
        new_.empty() ? std::vector{old_} : std::vector{old_, new_}, destination_));
  }

  [[nodiscard]] Result measure_commands(const compare::Both<TimedCommand>& commands) {
    auto [result, records] = compare::compare_timed(commands, comparing_.flags.options, options_);
    timed_ = timing::runs_of(records);
    return std::move(result);
  }

  /// Complains if not.
  [[nodiscard]] bool is_whole(const Result& result) const {
    if (*options_.interrupt) complain("interrupted");
    const auto crashed = std::ranges::find_if(
        result.runs, [](const Run& run) { return compare::comparison_kind().crashed.of(run); });
    if (crashed != result.runs.end()) complain(crashed->name + ": " + crashed->notes.front());
    return !*options_.interrupt && crashed == result.runs.end();
  }

  std::string old_;
  std::string new_;
  Comparing comparing_;
  CompareOptions& options_ = comparing_.options;
  bool omits_causes_ = false;
  FailOn fail_on_ = FailOn::regression;
  Destination destination_;
  HyperfineExports exports_;
  /// Of two commands, each one's own run.
  std::vector<Run> timed_;
};

}  // namespace

std::unique_ptr<Command> compare_command() { return std::make_unique<CompareCommand>(); }

}  // namespace weir::cli
