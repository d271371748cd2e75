// Runs commands in rounds, each in a new order, until their ranking is settled.

#include <weir/timing.hpp>

#include <random>

#include <fmt/format.h>

#include <weir/environment.hpp>

#include "compare/paired.hpp"
#include "core/require.hpp"
#include "host/cpu_quota.hpp"
#include "timing/command_runs.hpp"
#include "timing/kind/keys.hpp"
#include "timing/ranking.hpp"

namespace weir {
namespace timing {
namespace {

using compare::BadRun;
using compare::CommandRecord;
using std::chrono::steady_clock;

/// As in hyperfine.
constexpr std::size_t usual_least_runs = 10;
/// A machine's speed wanders, and the runs of a shorter time would not show that.
constexpr Seconds least_timing{1};

/// Commands with one --setup, which can take turns.
struct CommandSet {
  std::string setup;
  std::vector<std::size_t> members;
};

std::vector<CommandSet> sets_of(const std::vector<TimedCommand>& commands) {
  std::vector<CommandSet> sets;
  for (std::size_t at = 0; at < commands.size(); ++at) {
    auto set = std::ranges::find(sets, commands[at].setup, &CommandSet::setup);
    if (set == sets.end()) set = sets.insert(set, {commands[at].setup});
    set->members.push_back(at);
  }
  return sets;
}

TimeSeries series_of(const CommandRecord& record, std::size_t set) {
  Seconds queued{};
  Seconds all{};
  for (const auto& sample : record.samples) {
    queued += sample.usage.run_queue;
    all += sample.usage.wall;
  }
  return {times_of(record), set, queued / all};
}

void record_standing(Run& run, const Standing& standing, double threshold) {
  const CommandKind& keys = command_kind();
  keys.threshold.set(run, threshold);
  keys.rank.set(run, standing.rank);
  if (standing.is_reference) return keys.reference.set(run, true);
  const auto& [ratio, interval, verdict] = standing.to_reference;
  keys.ratio.set(run, ratio);
  keys.verdict.set(run, verdict);
  if (interval) keys.ratio_low.set(run, interval->low);
  if (interval) keys.ratio_high.set(run, interval->high);
  if (standing.is_usual) {
    run.notes.emplace_back(
        "Its ratio leaves out the rounds that were disturbed. The means fit it.");
  }
  if (standing.is_apart) {
    run.notes.emplace_back(
        "Its --setup is not the reference's, so they could not take turns. The interval allows 10% "
        "for the machine's drift, and for waits for a core.");
  }
}

class Timing {
 public:
  Timing(const std::vector<TimedCommand>& commands, const TimeOptions& options)
      : commands_(&commands),
        options_(&options),
        set_of_(commands.size()),
        troubles_(commands.size()) {
    const bool in_shell = compare::need_shell(commands, options.running);
    for (const TimedCommand& command : commands) {
      runners_.emplace_back(command, "command", in_shell, options.running);
    }
  }

  void measure(const CommandSet& set) {
    std::vector<TimedCommand> commands;
    for (const std::size_t at : set.members) {
      commands.push_back(commands_->at(at));
      set_of_[at] = set.members.front();
    }
    if (is_interrupted()) return;
    try {
      compare::CommandFixture fixture(commands, options_->running);
      run_rounds(set.members);
      const std::string trouble = fixture.clean_up();
      for (const std::size_t at : set.members) troubles_[at].of_cleanup = trouble;
    } catch (const BadRun& bad) {
      for (const std::size_t at : set.members) troubles_[at].failure = bad.note;
    }
  }

  [[nodiscard]] std::vector<Run> conclude() const {
    std::vector<CommandRecord> records;
    for (std::size_t at = 0; at < runners_.size(); ++at) {
      records.push_back(runners_[at].record());
      records.back().failure = troubles_[at].failure;
    }
    std::vector<Run> runs = runs_of(records);
    std::vector<std::size_t> valid;
    for (std::size_t at = 0; at < runs.size(); ++at) {
      if (runs[at].status == Status::valid) valid.push_back(at);
      if (is_interrupted()) shared_details().cut_short.set(runs[at], true);
      if (!troubles_[at].of_cleanup.empty()) runs[at].notes.push_back(troubles_[at].of_cleanup);
      if (quota_.paused() > paused_before_ && runs[at].status != Status::failed) {
        runs[at].notes.emplace_back("A CPU quota was used up, and the times include its pauses.");
      }
    }
    const std::vector<Standing> standings = standings_of(valid, risk_);
    for (std::size_t at = 0; at < valid.size() && valid.size() > 1; ++at) {
      record_standing(runs[valid[at]], standings[at], options_->threshold);
    }
    return runs;
  }

 private:
  struct Troubles {
    std::string failure;
    std::string of_cleanup;
  };

  [[nodiscard]] bool is_interrupted() const {
    return options_->running.interrupt != nullptr && *options_->running.interrupt;
  }

  /// Takes those that fail out of `open`. False if there is no going on.
  bool run_round(std::vector<std::size_t>& open, void (compare::CommandRunner::*run)()) {
    // In a fixed order, one command would always follow another, and could keep step with a load.
    std::ranges::shuffle(open, chance_);
    for (const std::size_t at : open) {
      if (is_interrupted()) return false;
      try {
        (runners_[at].*run)();
      } catch (const BadRun& bad) {
        troubles_[at].failure = bad.note;
      }
      if (options_->on_progress) options_->on_progress(++runs_);
    }
    std::erase_if(open, [&](std::size_t at) {
      return !troubles_[at].failure.empty() || !runners_[at].record().left_work.empty();
    });
    return !open.empty() && !is_interrupted();
  }

  void run_rounds(std::vector<std::size_t> open) {
    const CommandOptions& running = options_->running;
    for (std::size_t done = 0; done < compare::warm_ups_of(running); ++done) {
      if (!run_round(open, &compare::CommandRunner::warm_up)) return;
    }
    const std::size_t least = running.min_runs.value_or(usual_least_runs);
    const Seconds time = options_->max_time * static_cast<double>(open.size());
    StoppingRule rule({least, std::max(least, compare::runs_for_same), time}, ranking_risk);
    const auto start = steady_clock::now();
    auto last = start;
    std::optional<StoppingRule::Look> look;
    for (std::size_t round = 1; run_round(open, &compare::CommandRunner::run); ++round) {
      if (round == running.max_runs.value_or(compare::most_command_runs)) break;
      const auto now = steady_clock::now();
      look = rule.add(now - std::exchange(last, now));
      if (look && (look->is_last || (now - start >= least_timing && is_enough(open, look->risk)))) {
        break;
      }
      look.reset();
    }
    risk_ = std::min(risk_, look ? look->risk : rule.risk_left());
  }

  [[nodiscard]] bool is_enough(const std::vector<std::size_t>& open, double risk) const {
    const auto is_exact = [&](std::size_t at) {
      const std::vector<double> times = times_of(runners_[at].record());
      const auto interval = series_mean_interval(times);
      return interval && interval->high - interval->low <= 2 * options_->threshold * mean(times);
    };
    return std::ranges::all_of(open, is_exact) &&
           std::ranges::all_of(standings_of(open, risk), &Standing::is_settled);
  }

  [[nodiscard]] std::vector<Standing> standings_of(const std::vector<std::size_t>& chosen,
                                                   double risk) const {
    RankingRules rules{risk, options_->threshold};
    rules.paused_share =
        std::min((quota_.paused() - paused_before_) / (steady_clock::now() - start_), 1.0);
    std::vector<TimeSeries> series;
    for (const std::size_t at : chosen) {
      if (at == options_->reference) rules.reference = series.size();
      series.push_back(series_of(runners_[at].record(), set_of_[at]));
    }
    return rank_series(series, rules);
  }

  const std::vector<TimedCommand>* commands_;
  const TimeOptions* options_;
  std::vector<compare::CommandRunner> runners_;
  std::vector<std::size_t> set_of_;
  std::vector<Troubles> troubles_;
  std::mt19937 chance_{std::random_device{}()};
  std::size_t runs_ = 0;
  /// That of the look at which the measuring stopped.
  double risk_ = ranking_risk;
  host::CpuQuota quota_;
  Seconds paused_before_ = quota_.paused();
  steady_clock::time_point start_ = steady_clock::now();
};

}  // namespace
}  // namespace timing

Result time_commands(const std::vector<TimedCommand>& commands, const TimeOptions& options) {
  require(!commands.empty(), "give a command to time; see --help");
  require(options.reference < commands.size(), "the reference is none of the commands");
  compare::check(CompareOptions{.threshold = options.threshold, .max_time = options.max_time});
  compare::check(options.running);
  timing::Timing timing(commands, options);
  for (const timing::CommandSet& set : timing::sets_of(commands)) timing.measure(set);
  Result result{.runs = timing.conclude()};
  result.environment = environment();
  mask_credentials(result);
  return result;
}

}  // namespace weir
