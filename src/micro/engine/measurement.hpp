/// The sampling engine, as a front sees it. The loop stays with the front, where its compiler or
/// JIT can see the body:
///
///     while (std::uint64_t count = measurement.next()) {
///       for (; count > 0; --count) body();
///     }
///
/// A function that holds its own set-up, and must know its count, has that loop inside this one:
///
///     while (const std::uint64_t total = measurement.next_call()) function(total);
#pragma once

#include <functional>
#include <memory>

#include "micro/engine/calls.hpp"
#include "micro/engine/conclusion.hpp"
#include "micro/engine/stopwatch.hpp"
#include "micro/engine/visits.hpp"

namespace weir::micro {

/// Called immediately before and after the measured loop, with its iteration count. So that the
/// count is known beforehand, the sampling is done first, and then repeated as one loop between
/// them. With next_call() they are called around the loop of each call.
struct Hooks {
  std::function<void(std::uint64_t)> before;
  std::function<void(std::uint64_t)> after;
};

class CaseMeasurement {
 public:
  /// `run` has the name and the parameters.
  CaseMeasurement(Run run, const Goal& goal, Timing timing, std::unique_ptr<Meter> meter);

  CaseMeasurement(const CaseMeasurement&) = delete;
  CaseMeasurement& operator=(const CaseMeasurement&) = delete;

  /// What they count is this process's, so a case with hooks has no visits.
  void set_hooks(Hooks hooks);

  /// Before its set-up: find out whether the case writes outside its loop, which a fresh process
  /// must not do again. A function that is called many times anyway is not asked.
  void look_for_writes();

  /// Ends the sample in progress and starts the next. Returns its iterations; 0 at the loop's end.
  /// `extra` is how many iterations more than asked the last sample ran.
  std::uint64_t next(std::uint64_t extra = 0);
  /// The iterations of the next call; 0 if no more is needed.
  std::uint64_t next_call();
  [[nodiscard]] Stopwatch& stopwatch() { return stopwatch_; }

  /// For a front that times a call's samples itself, on several threads, in place of next().
  [[nodiscard]] Sampler& sampler() { return calls_ ? calls_->sampler() : open_.value(); }
  [[nodiscard]] Meter& meter() { return *meter_; }
  /// It may be changed until the first next() or next_call().
  [[nodiscard]] Goal& goal() { return goal_; }

  /// The front fills in what it knows, at any time before finish().
  Context context;
  /// The case has no timing. Only the first reason is kept; next() and next_call() then give 0.
  void fail(std::string reason);
  /// The same, in a catch block.
  void fail_by_exception();
  [[nodiscard]] bool has_failed() const { return run_.status == Status::failed; }

  /// Fails the case if its loop did not run to the end.
  Run finish();
  /// After finish().
  [[nodiscard]] VisitPlan visit_plan();

 private:
  void begin_loop();
  void end_loop();
  void note_pauses();
  void tally_writes(int sign);
  [[nodiscard]] bool has_written() const { return !calls_ && writes_ > 0; }
  [[nodiscard]] bool has_hooks() const { return hooks_.before || hooks_.after; }

  Run run_;
  Goal goal_;
  std::unique_ptr<Meter> meter_;
  Stopwatch stopwatch_;
  Hooks hooks_;

  std::optional<CallPlanner> calls_;
  Instant began_ = Clock::get().now();
  /// From then until finish().
  Seconds whole_time_{};
  std::optional<Sampler> open_;
  /// The count of the loop in progress, if it is fixed.
  std::optional<std::uint64_t> total_;
  /// Of the sample in progress; 0 outside a loop.
  std::uint64_t batch_ = 0;
  bool loop_is_over_ = false;
  /// The CPU quota's, as the loop or call in progress began.
  std::optional<Seconds> paused_before_;
  /// The write calls outside loops: their count at each stretch's end, less that at its start.
  std::optional<std::int64_t> writes_;
};

}  // namespace weir::micro
