#include <algorithm>
#include <array>

#include "cli/comparing.hpp"
#include "cli/terminal.hpp"
#include "core/require.hpp"
#include "timing/command_runs.hpp"

namespace weir::cli {
namespace {

constexpr std::array<std::string_view, 3> fail_on_names{"regression", "inconclusive", "layout"};

class CompareCommand final : public Command {
 public:
  [[nodiscard]] Help help() const override {
    return {"compare", "Tell whether a change made something slower",
            "  weir compare old/bench new/bench\n"
            "  weir compare old/bench new/bench --filter sort --threshold 0.5% --out pr.md\n"
            "  weir compare old/bench new/bench -- --data big.bin\n"
            "  weir compare old/bench new/bench --metric real_time_ns --metric allocations\n"
            "  weir compare --git main --build 'make bench' --program bench\n"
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
    arguments.parsed("--git", "BASE", "Build this commit, and NEW or else the working tree", base_,
                     not_empty);
    comparing_.declare_builds(arguments);
    comparing_.declare_commands(arguments);
    destination_.declare(arguments);
    exports_.declare(arguments);
  }

  std::optional<Exit> run_words(std::span<const std::string> words) override {
    const auto dashes = std::ranges::find(words, "--");
    if (dashes != words.end()) passed_on_.assign(dashes + 1, words.end());
    return std::nullopt;
  }

  Exit run() override {
    base_.empty() ? check_sides() : take_revision();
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
  void check_sides() const {
    const bool has_variables = !comparing_.flags.patterns.variables.empty();
    require(!comparing_.has_recipe(), "--build and --program are for --git");
    require(!old_.empty() && (!new_.empty() || has_variables),
            "give the old side and the new one; see --help");
  }

  /// With --git, the sides' places have taken the new commit, if there is one, and what follows.
  void take_revision() {
    const std::size_t given = options_.arguments.size() + (typed_value("OLD") ? 1 : 0) +
                              (typed_value("NEW") ? 1 : 0) - passed_on_.size();
    require(given <= 1, "after --git BASE, give one more commit at most");
    require(given == 0 || !old_.empty(), "the new commit's name is empty");
    require(exports_.empty(), "hyperfine's exports do not go with --git");
    if (given == 0) old_.clear();
    new_.clear();
    options_.arguments = passed_on_;
  }

  void check() const {
    comparing_.check();
    require(comparing_.are_commands || exports_.empty(), "hyperfine's exports are for --commands");
    destination_.check(std::array<std::filesystem::path, 2>{old_, new_}, saving::Endings::known);
    exports_.check(destination_);
  }

  [[nodiscard]] Result measure() {
    host::ProgressLine line;
    comparing_.prepare(destination_, line);
    if (!base_.empty())
      return compare_revisions(base_, old_, comparing_.recipe(destination_), options_);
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

  std::string base_;
  /// The words after "--".
  std::vector<std::string> passed_on_;
  std::string old_;
  std::string new_;
  Comparing comparing_;
  CompareOptions& options_ = comparing_.options;
  FailOn fail_on_ = FailOn::regression;
  Destination destination_;
  HyperfineExports exports_;
  /// Of two commands, each one's own run.
  std::vector<Run> timed_;
};

}  // namespace

std::unique_ptr<Command> compare_command() { return std::make_unique<CompareCommand>(); }

}  // namespace weir::cli
