/// What a case's function is given: its loop, its arguments, and a place for its figures.
///
/// The loop runs `max_iterations` times, in batches. Between two batches it calls the library,
/// which ends one sample and starts the next; within one it only counts down.
#pragma once

#include <stdint.h>

#include <cassert>
#include <cstddef>
#include <string>
#include <vector>

#include "barriers.h"
#include "counter.h"

// The default for "likely" is 90%, at which registers are saved for the call in every iteration.
#define WEIR_BENCHMARK_NEARLY_ALWAYS(condition) \
  __builtin_expect_with_probability(condition, true, 0.9999)

namespace weir {
namespace gbench {
class FunctionCall;
class BatchLoop;
}  // namespace gbench
}  // namespace weir

namespace benchmark {

using IterationCount = int64_t;
using ComplexityN = int64_t;

namespace internal {
enum Skipped : unsigned { NotSkipped, SkippedWithMessage, SkippedWithError };
}

/// One for each thread, on cache lines of its own.
class alignas(64) State {
 public:
  class StateIterator {
   public:
    struct __attribute__((unused)) Value {};
    using iterator_category = std::forward_iterator_tag;
    using difference_type = std::ptrdiff_t;
    using value_type = Value;
    using reference = const Value&;
    using pointer = const Value*;

    BENCHMARK_ALWAYS_INLINE StateIterator(State* state, IterationCount left)
        : left_(left), state_(state) {}

    // A reference, since Clang's analyser takes `auto _` of a temporary for a dead store.
    BENCHMARK_ALWAYS_INLINE const Value& operator*() const { return value_; }
    // Refilling here, and not in the comparison, makes the loop's own cost one fused instruction.
    BENCHMARK_ALWAYS_INLINE StateIterator& operator++() {
      if (!WEIR_BENCHMARK_NEARLY_ALWAYS(--left_ != 0)) left_ = state_->next_batch();
      return *this;
    }
    BENCHMARK_ALWAYS_INLINE bool operator!=(const StateIterator& /*end*/) const {
      return left_ != 0;
    }

   private:
    /// Here and not in the state, so that it can stay in a register.
    IterationCount left_;
    State* state_;
    Value value_;
  };

  /// For the library. Without a loop, it is the state that Setup() and Teardown() get.
  State(weir::gbench::FunctionCall& call, weir::gbench::BatchLoop* loop, int index);
  /// A helper may take one by value, to read its arguments.
  State(const State&) = default;
  State& operator=(const State&) = delete;
  ~State();

  BENCHMARK_ALWAYS_INLINE StateIterator begin() { return {this, next_batch()}; }
  BENCHMARK_ALWAYS_INLINE StateIterator end() { return {this, 0}; }

  BENCHMARK_ALWAYS_INLINE bool KeepRunning() { return KeepRunningBatch(1); }
  /// The body does `count` iterations at a time, so the last time may go past `max_iterations`.
  BENCHMARK_ALWAYS_INLINE bool KeepRunningBatch(IterationCount count) {
    assert(count > 0);
    if (!WEIR_BENCHMARK_NEARLY_ALWAYS(left_ > 0) && !refill()) return false;
    left_ -= count;
    return true;
  }

  /// Those begun so far. A range-for loop adds its own when it ends.
  IterationCount iterations() const { return granted_ - left_; }

  /// Their own cost is taken out of the time.
  void PauseTiming();
  void ResumeTiming();
  /// For a case with UseManualTime(). The times add up.
  void SetIterationTime(double seconds);

  /// The case has no timing. KeepRunning() gives false from now on; leave a range-for with `break`.
  void SkipWithMessage(const std::string& message);
  /// The same, and the program's exit status is not 0.
  void SkipWithError(const std::string& message);
  bool skipped() const { return skipped_ != internal::NotSkipped; }
  bool error_occurred() const { return skipped_ == internal::SkippedWithError; }

  /// In all this thread's iterations together.
  void SetItemsProcessed(int64_t items);
  void SetBytesProcessed(int64_t bytes);
  int64_t items_processed() const;
  int64_t bytes_processed() const;

  void SetLabel(const std::string& label);
  void SetComplexityN(ComplexityN size) { complexity_n_ = size; }
  ComplexityN complexity_length_n() const { return complexity_n_; }

  BENCHMARK_ALWAYS_INLINE int64_t range(std::size_t index = 0) const {
    assert(index < argument_count_ && "the case was registered with fewer arguments");
    return arguments_[index];
  }
  int64_t range_x() const { return range(0); }
  int64_t range_y() const { return range(1); }
  std::size_t range_size() const { return argument_count_; }

  int threads() const { return threads_; }
  int thread_index() const { return thread_index_; }
  /// The family's, without the arguments.
  std::string name() const;

  /// Of this thread, in this call of the function.
  const IterationCount max_iterations;
  UserCounters counters;

 private:
  /// Its iterations; 0 when the loop is over.
  IterationCount next_batch();
  bool refill();
  IterationCount take_batch(IterationCount extra);
  void skip(internal::Skipped how, const std::string& message);

  /// What KeepRunning() has left of its batch; below 0 if KeepRunningBatch() went past the end.
  IterationCount left_ = 0;
  IterationCount granted_ = 0;
  IterationCount granted_to_iterator_ = 0;
  const int64_t* arguments_;
  std::size_t argument_count_;
  ComplexityN complexity_n_ = 0;
  int threads_;
  int thread_index_;
  internal::Skipped skipped_ = internal::NotSkipped;
  bool paused_ = false;
  bool started_ = false;
  bool finished_ = false;
  weir::gbench::FunctionCall& call_;
  weir::gbench::BatchLoop* loop_;
};

/// Pauses the timing for as long as it lives.
class ScopedPauseTiming {
 public:
  explicit ScopedPauseTiming(State& state) : paused_(state) { paused_.PauseTiming(); }
  ScopedPauseTiming(const ScopedPauseTiming&) = delete;
  ScopedPauseTiming& operator=(const ScopedPauseTiming&) = delete;
  ~ScopedPauseTiming() { paused_.ResumeTiming(); }

 private:
  State& paused_;
};

}  // namespace benchmark

#undef WEIR_BENCHMARK_NEARLY_ALWAYS
