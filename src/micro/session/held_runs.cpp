#include "micro/session/held_runs.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "micro/session/program.hpp"
#include "micro/session/streams.hpp"

namespace weir::micro {
namespace {

std::string lone_process_notice(std::string_view reason) {
  return fmt::format("The intervals cover this process only, since {}.", reason);
}

}  // namespace

HeldRuns::HeldRuns(const Round& round, const Options& options, SuiteWorker* worker)
    : round_(round), options_(options), worker_(worker) {
  firsts_.reserve(round.measurements());
  if (worker == nullptr && options.processes > 1U)
    notice_ = lone_process_notice("it runs in process");
  // A fresh process cannot get past a round, since main() goes on with the results.
  static bool is_first = true;
  if (!std::exchange(is_first, false) || worker == nullptr || options.dry_run ||
      options.processes.value_or(options.quick ? 1 : 0) == 1 || options.counters.uses_perf()) {
    return;
  }
  const Goal& goal = options.goal;
  const Seconds all_time = static_cast<double>(round.measurements()) * goal.usual_time();
  if (options.processes || least_visits * program_age() < all_time) {
    start_up_ = program_age();
  } else if (!goal.time_limit && !goal.min_time && !goal.iterations) {
    notice_ = lone_process_notice("the program is slow to start");
  }
}

bool HeldRuns::begin(const Goal& goal) {
  const bool has_visits = start_up_ && (options_.processes || !(goal.iterations || goal.min_time));
  if (has_visits || must_wait()) {
    flush_streams();
    progress_.show(
        fmt::format("measuring case {} of {}", firsts_.size() + 1, round_.measurements()));
  }
  return has_visits;
}

void HeldRuns::add(Run run, const VisitPlan& plan) {
  FirstVisit& first = firsts_.emplace_back(round_.case_index(), plan, std::move(run));
  first.plan.runs_once |= first.run.status == Status::failed;
}

bool HeldRuns::must_wait() const {
  return released_ < firsts_.size() && firsts_[released_].plan.iterations > 0;
}

void HeldRuns::visit(const std::function<void()>& check) {
  notice_.clear();
  const std::span held = std::span{firsts_}.subspan(released_);
  const Run blank = micro_run("the visits");
  if (const std::optional<SuiteWorker::Outcome> outcome = worker_->recall(blank)) {
    for (std::size_t at = 0; at < held.size(); ++at) held[at].run = outcome->runs.at(at);
    return;
  }
  const auto on_process = [&](std::size_t number) {
    check();
    progress_.show(fmt::format("measuring again, in process {}", number));
  };
  const std::string obstacle = visit_fresh_processes(
      firsts_, {round_, options_, start_up_.value_or(program_age()), on_process});
  progress_.clear();
  if (!obstacle.empty()) notice_ = lone_process_notice(obstacle);
  std::vector<Run> runs(held.size());
  std::ranges::transform(held, runs.begin(), &FirstVisit::run);
  worker_->keep(blank, std::move(runs));
  check();
}

std::span<FirstVisit> HeldRuns::release() {
  progress_.clear();
  return std::span{firsts_}.subspan(std::exchange(released_, firsts_.size()));
}

}  // namespace weir::micro
