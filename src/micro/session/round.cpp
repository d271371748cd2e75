#include "micro/session/round.hpp"

#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <random>
#include <unordered_set>

#include <fmt/format.h>

#include <weir/units.hpp>

#include "core/namesakes.hpp"
#include "micro/filter/filter.hpp"
#include "micro/kind/keys.hpp"

namespace weir::micro {
namespace {

constexpr std::uint64_t most_runs = 1'000'000;
/// With --quick: enough for a steady body, and for a noisy one not to hold up an edit.
constexpr Seconds quick_watch{0.003};
constexpr Seconds quick_time_limit{0.012};

bool is_time(const std::optional<Seconds>& time) {
  return !time || (std::isfinite(time->count()) && time->count() >= 0);
}

const char* fault_of(const Case& one) {
  if (one.iterations && one.min_time) return "has both iterations and min_time; give one";
  // A negative count arrives as a huge one.
  if (one.iterations && static_cast<std::int64_t>(*one.iterations) < 1) {
    return "needs at least 1 iteration";
  }
  if (!is_time(one.min_time)) return "has a min_time that is negative or not finite";
  if (!is_time(one.warmup)) return "has a warm-up time that is negative or not finite";
  if (one.repetitions == 0U) return "needs at least 1 repetition";
  return nullptr;
}

void check_cases(std::span<const Case> cases, Front front) {
  std::unordered_set<std::string_view> names;
  for (const Case& one : cases) {
    const char* fault = fault_of(one);
    if (front == Front::native) {
      if (one.name.empty()) fault = "needs a name";
      if (!names.insert(one.name).second) fault = "is there twice; give each its own name";
    }
    if (fault != nullptr) throw InputError(fmt::format("the case \"{}\" {}", one.name, fault));
  }
}

std::uint64_t repetitions_of(const Case& wanted, const Options& options) {
  return options.dry_run ? 1 : wanted.repetitions.value_or(options.repetitions);
}

/// Each chosen index, once for each repetition.
std::vector<std::size_t> schedule(std::span<const Case> cases, std::span<const std::size_t> chosen,
                                  const Options& options, std::uint64_t seed) {
  std::vector<std::size_t> order;
  for (const std::size_t index : chosen) {
    const std::uint64_t repetitions = repetitions_of(cases[index], options);
    if (repetitions > most_runs - order.size()) {
      throw InputError(
          fmt::format("the cases and repetitions come to over {} runs", format_count(most_runs)));
    }
    order.insert(order.end(), repetitions, index);
  }
  if (options.interleave) std::shuffle(order.begin(), order.end(), std::mt19937_64{seed});
  return order;
}

}  // namespace

Goal goal_of(const Case& wanted, const Options& options) {
  Goal goal = options.goal;
  // In Google Benchmark, the flag's count beats a case's time.
  const bool count_stays = options.front == Front::google && goal.iterations;
  if (wanted.iterations || (wanted.min_time && !count_stays)) {
    goal.iterations = wanted.iterations;
    goal.min_time = wanted.min_time;
  }
  goal.warmup = wanted.warmup.value_or(goal.warmup);
  if (options.quick && !goal.iterations && !goal.min_time) {
    goal.is_quick = true;
    goal.watch = quick_watch;
    goal.time_limit = goal.time_limit.value_or(quick_time_limit);
  }
  goal.in_step = options.in_step && wanted.timing.manual;
  if (options.dry_run) {
    goal.iterations = 1;
    goal.min_time.reset();
    goal.warmup = {};
  }
  return goal;
}

Round::Round(std::vector<Case> cases, const Options& options, std::uint64_t seed,
             Listeners::AfterFamily after_family)
    : cases_(std::move(cases)),
      options_(&options),
      after_family_(std::move(after_family)),
      progress_(cases_.size()) {
  check_cases(cases_, options.front);
  std::vector<std::string_view> names(cases_.size());
  std::ranges::transform(cases_, names.begin(), &Case::name);
  chosen_ = choose(names, options.filter);
  if (!options.list_tests) order_ = schedule(cases_, chosen_, options, seed);

  Namesakes namesakes;
  std::optional<std::size_t> family;
  for (const std::size_t index : chosen_) {
    const Case& one = cases_[index];
    if (!one.family || one.family != family) families_.emplace_back();
    family = one.family;
    progress_[index].stored_name = namesakes.unique(one.name);
    progress_[index].family = families_.size() - 1;
    progress_[index].blank = {
        .case_index = index,
        .run_name = one.name,
        .family_index = std::ssize(families_) - 1,
        .per_family_instance_index = std::ssize(families_.back().members),
        .repetitions = static_cast<std::int64_t>(repetitions_of(one, options)),
        .threads = static_cast<std::int64_t>(one.threads),
        .time_unit = one.time_unit.value_or(options.time_unit.value_or(TimeUnit::ns))};
    progress_[index].wanted = progress_[index].blank.repetitions;
    families_.back().members.push_back(index);
  }
}

std::optional<Run> Round::advance() {
  const auto is_done = [](const CaseProgress& one) { return one.begun == one.wanted; };
  while (position_ < order_.size() && is_done(progress_[order_[position_]])) ++position_;
  if (position_ == order_.size()) return std::nullopt;
  index_ = order_[position_++];
  Run run = micro_run(progress_[index_].stored_name);
  run.parameters = cases_[index_].parameters;
  run.repeat = progress_[index_].begun++;
  run.process_id = getpid();
  return run;
}

void Round::drop_repetitions() { progress_[index_].wanted = progress_[index_].begun; }

std::optional<CompletedCase> Round::add(std::size_t index, const Run& run) {
  CaseProgress& progress = progress_[index];
  has_failure_ |=
      progress.rows.emplace_back(row_of(run, progress.blank, *options_)).error.has_value();
  // Google Benchmark knows no invalid runs, and its suites are judged by their CPU time.
  has_failure_ |= run.status == Status::invalid && options_->front != Front::google;
  if (progress.blank.repetitions > 1 && options_->front == Front::native) {
    // Without most of its bulk, which the session's result has.
    progress.runs.emplace_back(run).samples = {};
  }
  if (std::ssize(progress.rows) < progress.wanted) return std::nullopt;
  return complete(index);
}

std::vector<CompletedCase> Round::cut_short() {
  position_ = order_.size();
  std::vector<CompletedCase> begun;
  for (const std::size_t index : chosen_) {
    const CaseProgress& progress = progress_[index];
    if (!progress.is_complete && !progress.rows.empty()) begun.push_back(complete(index));
  }
  return begun;
}

CompletedCase Round::complete(std::size_t index) {
  CaseProgress& progress = progress_[index];
  progress.is_complete = true;
  CompletedCase done{progress.runs, progress.rows,
                     statistics_of(progress.rows, cases_[index].statistics)};
  FamilyProgress& family = families_[progress.family];
  if (++family.complete != family.members.size() || !after_family_) return done;

  std::vector<GoogleRow> rows;
  for (const std::size_t member : family.members) {
    std::ranges::copy(progress_[member].rows, std::back_inserter(rows));
  }
  std::ranges::move(after_family_(rows), std::back_inserter(done.aggregates));
  return done;
}

}  // namespace weir::micro
