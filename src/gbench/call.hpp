/// One call of a case's function, on each of its threads, and what they report.
#pragma once

#include <exception>
#include <mutex>

#include <weir/run.hpp>

#include "gbench/family.hpp"
#include "micro/engine/stopwatch.hpp"

namespace weir::gbench {

/// What is behind one thread's benchmark::State: it hands out the batches, and times them.
class BatchLoop {
 public:
  explicit BatchLoop(micro::Stopwatch& watch) : stopwatch(watch) {}
  virtual ~BatchLoop() = default;

  /// Ends the batch in progress, which ran `extra` iterations more than asked, and starts the next.
  /// Returns its iterations, or 0 at the loop's end, after which it is not called again.
  virtual std::uint64_t next(std::uint64_t extra) = 0;
  /// In place of next(), once the case has been skipped.
  virtual void abandon() {}
  virtual void add_manual_time(Seconds /*time*/) {}

  /// Pauses go straight to it, since that is the path whose cost it knows.
  micro::Stopwatch& stopwatch;
};

/// Added up over the threads.
struct CallTotals {
  benchmark::IterationCount iterations = 0;
  benchmark::ComplexityN complexity_n = 0;
  benchmark::IterationCount memory_iterations = 0;
  benchmark::UserCounters counters;
  std::string label;
  /// The first of each. An error beats a mere message.
  benchmark::internal::Skipped skipped = benchmark::internal::NotSkipped;
  std::string skip_message;
  std::exception_ptr exception;
  /// What each thread counted by itself, if it did.
  std::vector<Metrics> counts;
};

/// Any thread may call its functions.
class FunctionCall {
 public:
  /// `count` is the iterations of each thread.
  FunctionCall(const Instance& called, std::uint64_t count) : instance(called), iterations(count) {}

  /// Runs the family's Setup(), then `threads` unless that skipped or threw, then its Teardown().
  void run(const std::function<void()>& threads);
  /// Runs the function on the calling thread.
  void run_thread(BatchLoop& loop, int index) noexcept;
  /// Runs `step`, and keeps what it throws.
  void attempt(const std::function<void()>& step) noexcept;

  void add_counts(Metrics counts);
  void set_label(const std::string& label);
  void skip(benchmark::internal::Skipped how, const std::string& message);

  /// Once the threads have ended.
  [[nodiscard]] const CallTotals& totals() const { return totals_; }
  [[nodiscard]] bool went_wrong() const {
    return totals_.exception || totals_.skipped != benchmark::internal::NotSkipped;
  }

  const Instance& instance;
  const std::uint64_t iterations;

 private:
  std::mutex mutex_;
  CallTotals totals_;
};

}  // namespace weir::gbench
