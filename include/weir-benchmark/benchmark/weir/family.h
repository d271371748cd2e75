/// A function and its settings. It makes one case for each set of arguments and count of threads.
///
///     benchmark::RegisterBenchmark("parse", parse)->RangeMultiplier(4)->Range(16, 1024);
///
/// A setting that has no meaning, such as Threads(0), ends the program with status 2.
#pragma once

#include <stdint.h>

#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include "callback.h"
#include "state.h"

namespace weir {
namespace gbench {
struct Family;
}
}  // namespace weir

namespace benchmark {

enum TimeUnit { kNanosecond, kMicrosecond, kMillisecond, kSecond };
enum StatisticUnit { kTime, kPercentage };
enum BigO { oNone, o1, oN, oNSquared, oNCubed, oLogN, oNLogN, oAuto, oLambda };
using BigOFunc = double(ComplexityN);
using StatisticsFunc = double(const std::vector<double>&);

namespace internal {

struct Statistics {
  Statistics(const std::string& name, StatisticsFunc* compute, StatisticUnit unit = kTime)
      : name_(name), compute_(compute), unit_(unit) {}

  std::string name_;
  StatisticsFunc* compute_;
  StatisticUnit unit_;
};

enum AggregationReportMode : unsigned {
  ARM_Unspecified = 0,
  ARM_Default = 1,
  ARM_FileReportAggregatesOnly = 2,
  ARM_DisplayReportAggregatesOnly = 4,
  ARM_ReportAggregatesOnly = 6,
};

}  // namespace internal

/// Both ends and, between them, 0 and the powers of `multiplier` of either sign.
std::vector<int64_t> CreateRange(int64_t low, int64_t high, int multiplier);
std::vector<int64_t> CreateDenseRange(int64_t low, int64_t high, int step);

class Benchmark {
 public:
  Benchmark(const Benchmark&) = delete;
  Benchmark& operator=(const Benchmark&) = delete;
  virtual ~Benchmark();

  virtual void Run(State& state) = 0;

  Benchmark* Name(const std::string& name);
  Benchmark* Unit(TimeUnit unit);

  // Each of these adds sets of arguments. In a product the first argument changes fastest.
  Benchmark* Arg(int64_t argument);
  Benchmark* ArgPair(int64_t first, int64_t second);
  Benchmark* Args(const std::vector<int64_t>& arguments);
  Benchmark* ArgsProduct(const std::vector<std::vector<int64_t>>& choices);
  Benchmark* DenseRange(int64_t low, int64_t high, int step = 1);
  Benchmark* Range(int64_t low, int64_t high);
  Benchmark* RangePair(int64_t low, int64_t high, int64_t second_low, int64_t second_high);
  Benchmark* Ranges(const std::vector<std::pair<int64_t, int64_t>>& ranges);
  /// For the ranges that follow. It starts as 8.
  Benchmark* RangeMultiplier(int multiplier);
  Benchmark* ArgName(const std::string& name);
  Benchmark* ArgNames(const std::vector<std::string>& names);

  Benchmark* Apply(void (*configure)(Benchmark*));
  template <class Configure>
  Benchmark* Apply(Configure&& configure) {
    configure(this);
    return this;
  }

  /// Before and after each call of the function: once, however many threads it has.
  Benchmark* Setup(void (*step)(const State&));
  Benchmark* Teardown(void (*step)(const State&));
  template <class Step>
  Benchmark* Setup(Step step) {
    return set_step(false, StepCallback::of(std::move(step)));
  }
  template <class Step>
  Benchmark* Teardown(Step step) {
    return set_step(true, StepCallback::of(std::move(step)));
  }

  /// Either replaces sampling to a precision.
  Benchmark* MinTime(double seconds);
  Benchmark* Iterations(IterationCount count);
  Benchmark* MinWarmUpTime(double seconds);

  Benchmark* Repetitions(int count);
  Benchmark* ReportAggregatesOnly(bool only = true);
  Benchmark* DisplayAggregatesOnly(bool only = true);
  Benchmark* ComputeStatistics(const std::string& name, StatisticsFunc* compute,
                               StatisticUnit unit = kTime);
  Benchmark* Complexity(BigO curve = oAuto);
  Benchmark* Complexity(BigOFunc* curve);

  /// Which time the rates are divided by. It is otherwise the CPU time.
  Benchmark* UseRealTime();
  Benchmark* UseManualTime();
  Benchmark* MeasureProcessCPUTime();

  Benchmark* Threads(int count);
  Benchmark* ThreadRange(int fewest, int most);
  Benchmark* DenseThreadRange(int fewest, int most, int step = 1);
  Benchmark* ThreadPerCpu();
  /// `make(threads)` gives a pointer to a ThreadRunnerBase, which then supplies the threads.
  template <class Factory>
  Benchmark* ThreadRunner(Factory make) {
    return set_runner(
        RunnerCallback::of([make](int threads, internal::Callback<int>& body) mutable {
          make(threads)->RunThreads([&body](int index) { body.call(index); });
        }));
  }

  const char* GetName() const;
  const char* GetArgName(int index) const;
  /// -1 until it is known.
  int ArgsCnt() const;
  TimeUnit GetTimeUnit() const;

 protected:
  explicit Benchmark(const char* name);
  explicit Benchmark(const std::string& name);
  void SetName(const char* name);
  void SetName(const std::string& name);

 private:
  friend struct weir::gbench::Family;
  using StepCallback = internal::Callback<const State&>;
  using RunnerCallback = internal::Callback<int, internal::Callback<int>&>;

  /// These take ownership.
  Benchmark* set_step(bool after, StepCallback* step);
  Benchmark* set_runner(RunnerCallback* runner);

  weir::gbench::Family* weir_family_;
};

/// One object serves all the cases and threads of a family. Each thread calls SetUp() and
/// TearDown(), of which either form may be overridden.
class Fixture : public Benchmark {
 public:
  Fixture();
  void Run(State& state) override;

  virtual void SetUp(const State& state);
  virtual void SetUp(State& state);
  virtual void TearDown(const State& state);
  virtual void TearDown(State& state);

 protected:
  virtual void BenchmarkCase(State& state) = 0;
};

namespace internal {

using Benchmark = ::benchmark::Benchmark;
using Function = void(State&);

/// Suites with registration macros of their own use these classes and functions.
class FunctionBenchmark : public Benchmark {
 public:
  FunctionBenchmark(const std::string& name, Function* function);
  void Run(State& state) override;

 private:
  Function* function_;
};

template <class Callable>
class LambdaBenchmark : public Benchmark {
 public:
  template <class Given>
  LambdaBenchmark(const std::string& name, Given&& function)
      : Benchmark(name), function_(std::forward<Given>(function)) {}
  void Run(State& state) override { function_(state); }

 private:
  Callable function_;
};

/// Takes ownership.
Benchmark* RegisterBenchmarkInternal(Benchmark* family);
template <class Owner, class = decltype(std::declval<Owner>().release())>
Benchmark* RegisterBenchmarkInternal(Owner family) {
  return RegisterBenchmarkInternal(family.release());
}

Benchmark* register_function(const char* name, Function* function);

}  // namespace internal

Benchmark* RegisterBenchmark(const std::string& name, internal::Function* function);

template <class Callable>
Benchmark* RegisterBenchmark(const std::string& name, Callable&& function) {
  using Family = internal::LambdaBenchmark<typename std::decay<Callable>::type>;
  return internal::RegisterBenchmarkInternal(new Family(name, std::forward<Callable>(function)));
}

/// The function gets copies of `arguments` after the state.
template <class Callable, class... Arguments>
Benchmark* RegisterBenchmark(const std::string& name, Callable&& function,
                             Arguments&&... arguments) {
  return ::benchmark::RegisterBenchmark(name, [=](State& state) { function(state, arguments...); });
}

void ClearRegisteredBenchmarks();

}  // namespace benchmark
