#include <algorithm>
#include <array>

#include <fmt/core.h>

#include <weir/compare.hpp>
#include <weir/units.hpp>

#include "cli/delivery.hpp"
#include "cli/terminal.hpp"
#include "compare/kind/keys.hpp"
#include "core/lower_case.hpp"
#include "core/printable.hpp"
#include "core/require.hpp"
#include "host/progress_line.hpp"
#include "micro/filter/filter.hpp"
#include "micro/session/flags.hpp"
#include "report/model/quantity.hpp"

namespace weir::cli {
namespace {

constexpr std::array<std::string_view, 3> fail_on_names{"regression", "inconclusive", "layout"};

void add_metric(Keyed<Better>& metrics, const std::string& typed) {
  const std::size_t equals = typed.find('=');
  Better& way = metrics[typed.substr(0, equals)];
  if (equals == std::string::npos) return;
  const std::string word = lower_case(typed.substr(equals + 1));
  require(word == "lower" || word == "higher", fmt::format("\"{}\" is not lower or higher", word));
  way = word == "lower" ? Better::lower : Better::higher;
}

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
    arguments.option("ARGUMENTS", "...", "After --: what both programs are given",
                     [this](const std::string& typed) { options_.arguments.push_back(typed); });
    arguments.flag("--commands", "OLD and NEW are command lines: compare time and peak memory",
                   are_commands_);
    arguments.option(
        "--prepare", "COMMAND...",
        "Run this before each run of a command; or give it twice, for OLD and for NEW",
        [this](const std::string& typed) { options_.prepare.push_back(not_empty(typed)); });
    arguments.flag("-i,--ignore-failure", "Accept any exit status of the commands",
                   options_.ignore_failure);
    arguments.parsed(
        "--filter", "REGEX", "Only the cases that match; -REGEX for the others", options_.filter,
        [](const std::string& typed) { return micro::parse_filter(not_empty(typed)); });
    micro::declare_comparison(arguments, "--", options_);
    arguments.parsed("--timeout", "TIME", "A process has hung after this long (60s)",
                     options_.timeout, parse_seconds);
    arguments.choice<FailOn>(
        "--fail-on", fail_on_names,
        "Fail on a regression (default); or also on an unclear case, or one slowed by layout",
        fail_on_);
    arguments.flag("--all", "Judge every case in full, even one that reaches no change",
                   options_.all);
    arguments.flag("--no-causes", "Do not sample slower cases for the functions to blame",
                   omits_causes_);
    arguments.option(
        "--metric", "KEY...",
        "Judge by this, such as allocations; KEY=lower or KEY=higher gives its better way",
        [this](const std::string& typed) { add_metric(options_.metrics, typed); });
    destination_.declare(arguments);
  }

  Exit run() override {
    require(!old_.empty() && !new_.empty(), "give the old side and the new one; see --help");
    destination_.check(std::array<std::filesystem::path, 2>{old_, new_}, saving::Endings::known);
    options_.anonymous = destination_.anonymous;
    NamedResult named{std::string{compare::comparison_kind().name}};
    Result& result = named.result;
    try {
      result = measure();
    } catch (const MeasureError& error) {
      return deliver_failure(destination_, compare::comparison_kind().name, error);
    }
    if (!deliver(destination_, named, [&] { return to_console(result); }) || !is_whole(result)) {
      return Exit::could_not_measure;
    }
    require(compared_anything(result), "the two sides have no case in common");
    return passes_gate(result, fail_on_) ? Exit::valid : Exit::invalid;
  }

 private:
  [[nodiscard]] Result measure() {
    options_.causes = !omits_causes_;
    options_.interrupt = &catch_interrupts();
    host::ProgressLine line;
    options_.on_progress = [&](const CompareProgress& progress) {
      line.show(progress_text(progress));
    };
    return are_commands_ ? compare_commands(old_, new_, options_)
                         : compare_paths(old_, new_, options_);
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
  bool are_commands_ = false;
  bool omits_causes_ = false;
  CompareOptions options_;
  FailOn fail_on_ = FailOn::regression;
  Destination destination_;
};

}  // namespace

std::unique_ptr<Command> compare_command() { return std::make_unique<CompareCommand>(); }

}  // namespace weir::cli
