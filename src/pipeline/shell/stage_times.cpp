#include "pipeline/shell/stage_times.hpp"

#include <algorithm>

namespace weir::pipeline::shell {
namespace {

/// A tick of the scheduler at its slowest.
constexpr Seconds count_lag{0.010};
/// Over this many samples, those that find a stage running catch up with its CPU time.
constexpr double samples_to_catch_up = 8;

/// A pipe is full when its pages are taken, which can be at half of its capacity.
bool may_be_full(const PipeSide& side) {
  return side.level && side.level->fill >= side.level->capacity / 2;
}

bool is_empty(const PipeSide& side) { return side.level && side.level->fill == 0; }

}  // namespace

Doing activity_of(const StageSample& stage, std::span<const PipeSide> inputs,
                  std::span<const PipeSide> outputs) {
  using Kind = host::Call::Kind;
  if (stage.running > 0) return {StageActivity::running};
  if (stage.sleepers.empty()) return {StageActivity::idle};
  for (const bool by_polls : {false, true}) {
    for (const bool writing : {true, false}) {
      const Kind kind = by_polls ? Kind::polling : writing ? Kind::writing : Kind::reading;
      for (const PipeSide& side : writing ? outputs : inputs) {
        const bool level_agrees = writing ? may_be_full(side) : is_empty(side);
        const auto waits = [&](const watch::Sleeper& sleeper) {
          if (sleeper.call.kind != kind) return false;
          return sleeper.file.empty() ? level_agrees || (!side.level && !by_polls)
                                      : sleeper.file == side.file;
        };
        if (std::ranges::any_of(stage.sleepers, waits)) {
          return {writing ? StageActivity::blocked : StageActivity::starved, side.channel};
        }
      }
    }
  }
  return {StageActivity::off_cpu};
}

void StageTimes::add(Seconds span, const StageSample& stage, StageActivity activity) {
  const bool is_running = activity == StageActivity::running;
  if (!is_running) last_sleep_ = activity;
  Seconds asleep = is_running ? Seconds{} : span;
  if (stage.runnable) {
    unexplained_ += span - *stage.runnable;
    asleep = std::clamp(unexplained_ - (is_running ? count_lag : Seconds{}), Seconds{}, span);
    unexplained_ -= asleep;
  }
  if (last_sleep_ == StageActivity::starved) starved_ += asleep;
  if (last_sleep_ == StageActivity::blocked) blocked_ += asleep;
  if (last_sleep_ == StageActivity::off_cpu) off_cpu_ += asleep;

  const Seconds unbilled = std::max(stage.cpu - cpu_ - helper_cpu_, Seconds{});
  const Seconds on_cpu = std::min(unbilled, span - asleep);
  cpu_ += on_cpu;
  run_queue_ += span - asleep - on_cpu;
  helper_cpu_ += std::max(unbilled - on_cpu - count_lag - samples_to_catch_up * span, Seconds{});
  if (!stage.runnable) helper_run_queue_ = stage.run_queue - run_queue_;
}

void StageTimes::close(Seconds cpu) { helper_cpu_ = std::max(helper_cpu_, cpu - cpu_); }

StageReading StageTimes::reading(const WorkerReading& worker) const {
  return {.working = cpu_ + run_queue_ + off_cpu_,
          .starved = starved_,
          .blocked = blocked_,
          .cpu = cpu_,
          .helper_cpu = helper_cpu_,
          .run_queue = run_queue_,
          .helper_run_queue = std::max(helper_run_queue_, Seconds{}),
          .workers = {worker}};
}

}  // namespace weir::pipeline::shell
