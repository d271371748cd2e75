#include "micro/engine/measurement.hpp"

#include <algorithm>
#include <utility>

#include "host/cpu_quota.hpp"

namespace weir::micro {
namespace {

const host::CpuQuota& quota() {
  static const host::CpuQuota only;
  return only;
}

}  // namespace

CaseMeasurement::CaseMeasurement(Run run, const Goal& goal, Timing timing,
                                 std::unique_ptr<Meter> meter)
    : run_(std::move(run)), goal_(goal), meter_(std::move(meter)), stopwatch_(*meter_, timing) {
  goal_.sample_time = std::max(goal_.sample_time, meter_->least_sample_time());
  goal_.least_time = std::max(goal_.least_time, 5 * meter_->least_sample_time());
  context.process_cpu = timing.process_cpu;
  if (const auto cores = quota().cores()) context.quota = host::describe_quota(*cores);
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
    Goal goal = goal_;
    if (has_hooks()) goal.time_limit /= 2;
    open_.emplace(goal, total_ ? std::optional{Sampler::Fixed{*total_, 0}} : std::nullopt);
  }
  paused_before_ = quota().paused();
  meter_->discard();
  if (total_ && hooks_.before) hooks_.before(*total_);
  meter_->begin_loop();
}

void CaseMeasurement::end_loop() {
  meter_->end_loop();
  if (total_ && hooks_.after) hooks_.after(sampler().iterations());
  note_pauses();
  loop_is_over_ = total_ || !has_hooks() || has_failed();
  if (calls_) return;
  if (goal_.iterations) context.ending = StopReason::iterations;
  if (const auto ending = sampler().ending()) {
    context.ending = *ending;
    context.abandoned_ns.assign(sampler().abandoned_ns().begin(), sampler().abandoned_ns().end());
  }
  if (loop_is_over_) return;

  // A little longer than the rehearsal, so that it is likely to meet the same goal.
  total_ = sampler().iterations() +
           (context.ending == StopReason::time_limit ? 0 : sampler().iterations() / 8);
  const double pace = sampler().pace_ns();
  open_.emplace(goal_, Sampler::Fixed{*total_, 0}, pace);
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
    first_call_ = clock.now();
  } else if (sampler().batch() > 0) {
    fail("It returned before its loop had ended.");
  }
  note_pauses();
  if (has_failed()) return 0;
  total_ = calls_->next(clock.seconds(clock.now() - first_call_));
  loop_is_over_ = total_ == 0U;
  if (loop_is_over_) {
    context.ending = calls_->ending();
    context.abandoned_ns.assign(calls_->abandoned_ns().begin(), calls_->abandoned_ns().end());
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
  if (!loop_is_over_) fail("Its loop did not run to the end.");
  if (batch_ > 0) next();  // Switches the meter off.
  if (!has_failed()) {
    conclude(run_, goal_, sampler(), context);
    meter_->report(run_);
  }
  return std::move(run_);
}

}  // namespace weir::micro
