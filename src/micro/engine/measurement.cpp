#include "micro/engine/measurement.hpp"

#include <algorithm>
#include <utility>

#include "host/cpu_quota.hpp"
#include "host/kernel_file.hpp"
#include "micro/engine/estimate.hpp"

namespace weir::micro {
namespace {

/// Google Benchmark makes about this many more calls of a case than its first process has had.
constexpr double spare_setups = 4;

const host::CpuQuota& quota() {
  static const host::CpuQuota only;
  return only;
}

}  // namespace

CaseMeasurement::CaseMeasurement(Run run, const Goal& goal, Timing timing,
                                 std::unique_ptr<Meter> meter)
    : run_(std::move(run)), goal_(goal), meter_(std::move(meter)), stopwatch_(*meter_, timing) {
  goal_.sample_time = std::max(goal_.sample_time, meter_->least_sample_time());
  goal_.watch = std::max(goal_.watch, 5 * meter_->least_sample_time());
  context.process_cpu = timing.process_cpu;
  if (const auto cores = quota().cores()) context.quota = host::describe_quota(*cores);
}

void CaseMeasurement::set_hooks(Hooks hooks) {
  hooks_ = std::move(hooks);
  if (has_hooks()) goal_.has_visits = false;
}

void CaseMeasurement::look_for_writes() {
  writes_ = 0;
  tally_writes(-1);
}

void CaseMeasurement::tally_writes(int sign) {
  if (!writes_ || calls_) return;
  // It has those of all threads, and of the children that were waited for.
  const std::string counts = host::read_kernel_file("/proc/self/io").value_or("");
  *writes_ +=
      sign * host::leading_integer(host::named_value(counts, "syscw").value_or("")).value_or(0);
}

std::uint64_t CaseMeasurement::next(std::uint64_t extra) {
  if (batch_ > 0) {
    const Sample sample = stopwatch_.stop(batch_ + extra);
    if (stopwatch_.was_left_paused())
      fail("It paused the timer again and again without resuming it.");
    if (!sampler().add(sample) && sampler().batch() > 0) meter_->discard();
    if (sampler().batch() == 0 || has_failed()) end_loop();
  } else if (!loop_is_over_ && !has_failed()) {
    begin_loop();
  }
  batch_ = loop_is_over_ || has_failed() ? 0 : sampler().batch();
  if (batch_ > 0 && !sampler().is_warming_up()) batch_ = meter_->begin_sample(batch_);
  if (batch_ > 0) stopwatch_.start();
  return batch_;
}

void CaseMeasurement::begin_loop() {
  if (!calls_ && !open_) {
    total_ = goal_.iterations;
    // The loop between the hooks takes as long again.
    if (has_hooks() && goal_.time_limit) *goal_.time_limit /= 2;
    open_.emplace(goal_, total_);
  }
  paused_before_ = quota().paused();
  meter_->discard();
  // What a hook writes is in the tally, and what it counts has none of the tallying.
  if (!has_hooks()) tally_writes(1);
  if (total_ && hooks_.before) hooks_.before(*total_);
  meter_->begin_loop();
}

void CaseMeasurement::end_loop() {
  meter_->end_loop();
  if (total_ && hooks_.after) hooks_.after(sampler().iterations());
  note_pauses();
  if (!has_hooks()) tally_writes(-1);
  const bool is_repeat = total_ && !goal_.iterations;
  loop_is_over_ = total_ || !has_hooks() || has_failed();
  if (calls_) return;
  if (!is_repeat) context.ending = sampler().ending();
  if (loop_is_over_) return;

  // A little longer than the rehearsal, so that it is likely to meet the same goal.
  total_ = sampler().iterations() +
           (context.ending == StopReason::time_limit ? 0 : sampler().iterations() / 8);
  const double pace = sampler().pace_ns();
  open_.emplace(goal_, total_, pace);
  begin_loop();
}

void CaseMeasurement::note_pauses() {
  if (const auto before = std::exchange(paused_before_, std::nullopt)) {
    context.paused = quota().paused() - *before;
  }
}

std::uint64_t CaseMeasurement::next_call() {
  const Clock& clock = Clock::get();
  if (!calls_) {
    calls_.emplace(goal_);
  } else if (sampler().batch() > 0) {
    fail("It returned before its loop had ended.");
  }
  note_pauses();
  if (has_failed()) return 0;
  total_ = calls_->next(clock.seconds(clock.now() - began_));
  loop_is_over_ = total_ == 0U;
  if (loop_is_over_) {
    context.ending = calls_->ending();
  } else {
    paused_before_ = quota().paused();
  }
  return *total_;
}

void CaseMeasurement::fail(std::string reason) {
  if (has_failed()) return;
  run_.status = Status::failed;
  run_.notes.insert(run_.notes.begin(), std::move(reason));
}

void CaseMeasurement::fail_by_exception() {
  try {
    throw;
  } catch (const std::exception& error) {
    fail(std::string{"It threw an exception: "} + error.what());
  } catch (...) {
    fail("It threw something that is no std::exception.");
  }
}

Run CaseMeasurement::finish() {
  whole_time_ = Clock::get().seconds(Clock::get().now() - began_);
  if (!loop_is_over_) fail("Its loop did not run to the end.");
  if (batch_ > 0) next();  // Switches the meter off.
  if (!has_failed()) {
    tally_writes(1);
    conclude(run_, goal_, sampler(), context);
    if (has_written() && goal_.has_visits) {
      run_.notes.emplace_back("It writes outside its loop, so no other process has run it again.");
    }
    meter_->report(run_);
  }
  return std::move(run_);
}

VisitPlan CaseMeasurement::visit_plan() {
  if (has_failed() || has_written()) return {.runs_once = true};
  const Sampler& loop = sampler();
  const Seconds pace = Nanoseconds{loop.pace_ns()};
  const Seconds setup = calls_ ? calls_->setup_time() : whole_time_ - loop.wall_time();
  VisitPlan plan{.least_cost = goal_.iterations ? whole_time_
                               : calls_         ? calls_->first_call_time()
                                                : whole_time_ - loop.watched_time(),
                 .doubt_ns = doubt_ns(loop.counted())};
  if (!goal_.has_visits) return plan;

  const double least = std::min(goal_.least_visit / pace, static_cast<double>(loop.iterations()));
  plan.iterations = std::max(telling_iterations(loop.samples()), static_cast<std::uint64_t>(least));
  plan.cost = plan.least_cost + plan.iterations * pace + (calls_ ? setup : Seconds{});
  plan.allowance = goal_.usual_time() - (calls_ ? calls_->loop_time() : loop.wall_time());
  if (setup < costly_setup && !goal_.time_limit) plan.allowance += spare_setups * setup;
  return plan;
}

}  // namespace weir::micro
