#include "compare/command/comparison.hpp"

#include <random>

#include <fmt/format.h>

#include "compare/causes/causes.hpp"
#include "compare/paired.hpp"
#include "core/require.hpp"

namespace weir::compare {
namespace {

using std::chrono::steady_clock;

class CommandSource final : public PairSource {
 public:
  CommandSource(const Both<TimedCommand>& commands, const CommandOptions& options)
      : commands_(&commands), options_(&options) {
    const bool in_shell = need_shell(commands, options);
    for (const std::size_t side : {0U, 1U}) {
      sides_.emplace_back(commands.at(side), fmt::format("{} command", side_names.at(side)),
                          in_shell, options);
    }
  }

  Listing list() override {
    const std::vector<std::string> names(command_cases.begin(), command_cases.end());
    return {names, names};
  }

  [[nodiscard]] std::size_t pairs_for_same() const override { return runs_for_same; }
  [[nodiscard]] PairLimits limits() const override {
    return {options_->min_runs.value_or(0), options_->max_runs.value_or(most_command_runs)};
  }

  std::vector<PairResult> measure(std::span<const PairRequest> requests,
                                  std::size_t number) override try {
    if (!fixture_) begin();
    const auto start = steady_clock::now();
    const bool wants_times = requests.front().name != peak_memory_case;
    // Each side leads one of two pairs. In a fixed order, a rhythm of the machine's could keep step
    // with one side.
    leader_ = number % 2 == 1 || number == 0 ? 1 - leader_ : chance_() % 2;
    for (const std::size_t side : {leader_, 1 - leader_}) {
      if (wants_times || number == 0 || !is_small(sides_[side].usage())) sides_[side].run();
    }
    std::vector<PairResult> pairs;
    for (const PairRequest& request : requests) {
      pairs.push_back(pair_for(request.name, wants_times));
      pairs.back().spent = steady_clock::now() - start;
    }
    return pairs;
  } catch (const BadRun& bad) {
    using enum PairResult::Outcome;
    failure_ = bad.note;
    return std::vector(
        bad.note.empty() ? 0 : requests.size(),
        PairResult{.outcome = bad.has_crashed ? crashed : failed, .notes = {bad.note}});
  }

  /// Gives a sentence if that failed.
  std::string clean_up() { return fixture_ ? fixture_->clean_up() : ""; }

  [[nodiscard]] std::span<const CommandRunner> sides() const { return sides_; }
  [[nodiscard]] Both<CommandRecord> records() const {
    Both<CommandRecord> both{sides_[0].record(), sides_[1].record()};
    for (CommandRecord& record : both) record.failure = failure_;
    return both;
  }

 private:
  void begin() {
    fixture_.emplace(*commands_, *options_);
    for (std::size_t done = 0; done < warm_ups_of(*options_); ++done) {
      for (CommandRunner& side : sides_) side.warm_up();
    }
  }

  [[nodiscard]] PairResult pair_for(std::string_view name, bool wants_times) const {
    // Runs of another kind, between the timed ones, could take every slow turn of a rhythm.
    if (name == peak_memory_case && wants_times && !options_->max_runs &&
        std::ranges::any_of(sides_, is_small, &CommandRunner::usage)) {
      return {.outcome = PairResult::Outcome::postponed};
    }
    PairResult pair{.waits = name == wall_time_case};
    if (const std::string& shell = sides_[0].record().shell; !shell.empty()) {
      pair.notes.push_back(fmt::format("Both ran in {}, which is part of the figures.", shell));
    }
    for (const std::size_t side : {0U, 1U}) {
      const host::Usage& usage = sides_[side].usage();
      pair.costs.at(side) = {Nanoseconds{usage.wall}.count(), Nanoseconds{usage.cpu}.count()};
      add_remarks(pair, sides_[side].record(), name != peak_memory_case);
    }
    if (name == peak_memory_case) add_peaks(pair);
    return pair;
  }

  static void add_remarks(PairResult& pair, const CommandRecord& record, bool is_of_time) {
    pair.notes.insert(pair.notes.end(), record.notes.begin(), record.notes.end());
    if (!record.lost_work.empty()) pair.objection = record.lost_work;
    if (!is_of_time || record.left_work.empty()) return;
    pair.outcome = PairResult::Outcome::failed;
    pair.notes.insert(pair.notes.begin(), record.left_work);
  }

  void add_peaks(PairResult& pair) const {
    pair.basis = comparison_kind().peak_memory.name;
    for (const std::size_t side : {0U, 1U}) {
      const CommandRunner& one = sides_[side];
      // A limit on the runs leaves none to spare.
      const bool may_run_more = !options_->max_runs;
      const std::int64_t peak = !is_small(one.usage()) ? one.usage().peak_bytes
                                : may_run_more         ? one.small_peak()
                                                       : 0;
      pair.costs.at(side).extras[pair.basis] = static_cast<double>(peak);
      if (peak > 0) continue;
      pair.outcome = PairResult::Outcome::skipped;
      pair.notes = {"Its peak could not be told from that of the process that started it."};
    }
  }

  const Both<TimedCommand>* commands_;
  const CommandOptions* options_;
  std::vector<CommandRunner> sides_;
  std::optional<CommandFixture> fixture_;
  std::string failure_;
  std::size_t leader_ = 0;
  std::mt19937 chance_{std::random_device{}()};
};

}  // namespace

CommandComparison compare_timed(const Both<TimedCommand>& commands, CommandOptions running,
                                const CompareOptions& options) {
  require(options.metrics.empty(),
          "--metric is for programs and stored results; for commands, use --filter");
  require(options.arguments.empty(), "with --commands, put arguments in the commands themselves");
  require(commands[0].setup == commands[1].setup,
          "the commands take turns, so one's --setup could undo the other's; give both the same "
          "line, or use --prepare, or weir time");
  running.timeout = options.timeout;
  running.interrupt = options.interrupt;
  check(running);
  CommandSource source(commands, running);
  std::vector<Run> runs = compare_paired(source, options);
  causes::add_causes(runs, causes::runs_of(source.sides(), running), options);
  if (const std::string trouble = source.clean_up(); !trouble.empty()) {
    for (Run& run : runs) run.notes.push_back(trouble);
  }
  const auto label = [](const TimedCommand& one) { return one.name.empty() ? one.line : one.name; };
  return {labelled(std::move(runs), label(commands[0]), label(commands[1])), source.records()};
}

}  // namespace weir::compare
