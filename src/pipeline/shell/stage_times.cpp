#include "pipeline/shell/stage_times.hpp"

#include <algorithm>

namespace weir::pipeline::shell {
namespace {

/// A tick of the scheduler at its slowest.
constexpr Seconds count_lag{0.010};
/// Over this many samples, those that find a stage running catch up with its CPU time.
constexpr double samples_to_catch_up = 8;

}  // namespace

StageActivity activity_of(const TreeReading& tree, const PipeSide& input, const PipeSide& output) {
  if (tree.running > 0) return StageActivity::running;
  // A pipe is full when its pages are taken, which can be at half of its capacity.
  const bool may_be_full = output.level && output.level->fill >= output.level->capacity / 2;
  const bool is_empty = input.level && input.level->fill == 0;
  const auto waits = [&](host::Call::Kind kind, const PipeSide& side, bool level_agrees) {
    return !side.file.empty() && std::ranges::any_of(tree.sleepers, [&](const Sleeper& sleeper) {
      return sleeper.kind == kind &&
             (sleeper.file.empty() ? level_agrees || !side.level : sleeper.file == side.file);
    });
  };
  if (waits(host::Call::Kind::writing, output, may_be_full)) return StageActivity::blocked;
  if (waits(host::Call::Kind::reading, input, is_empty)) return StageActivity::starved;
  if (std::ranges::count(tree.sleepers, host::Call::Kind::polling, &Sleeper::kind) > 0) {
    if (may_be_full) return StageActivity::blocked;
    if (is_empty) return StageActivity::starved;
  }
  return StageActivity::off_cpu;
}

void StageTimes::add(Seconds span, const TreeReading& tree, StageActivity activity) {
  const bool is_running = activity == StageActivity::running;
  if (!is_running) last_sleep_ = activity;
  Seconds asleep = is_running ? Seconds{} : span;
  if (tree.runnable) {
    unexplained_ += span - *tree.runnable;
    asleep = std::clamp(unexplained_ - (is_running ? count_lag : Seconds{}), Seconds{}, span);
    unexplained_ -= asleep;
  }
  (last_sleep_ == StageActivity::starved   ? starved_
   : last_sleep_ == StageActivity::blocked ? blocked_
                                           : off_cpu_) += asleep;

  const Seconds unbilled = std::max(tree.cpu - cpu_ - helper_cpu_, Seconds{});
  const Seconds on_cpu = std::min(unbilled, span - asleep);
  cpu_ += on_cpu;
  run_queue_ += span - asleep - on_cpu;
  helper_cpu_ += std::max(unbilled - on_cpu - count_lag - samples_to_catch_up * span, Seconds{});
}

void StageTimes::close(Seconds cpu) { helper_cpu_ = std::max(helper_cpu_, cpu - cpu_); }

StageReading StageTimes::reading(const WorkerReading& worker) const {
  return {.working = cpu_ + run_queue_ + off_cpu_,
          .starved = starved_,
          .blocked = blocked_,
          .cpu = cpu_,
          .helper_cpu = helper_cpu_,
          .run_queue = run_queue_,
          .workers = {worker}};
}

}  // namespace weir::pipeline::shell
