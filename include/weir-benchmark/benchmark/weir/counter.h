/// A figure that a case reports beside its time.
///
///     state.counters["rows"] = benchmark::Counter(rows, benchmark::Counter::kIsRate);
#pragma once

#include <map>
#include <string>

namespace benchmark {

class Counter {
 public:
  /// The threads' values are added up, and then these apply.
  enum Flags {
    kDefaults = 0,
    kIsRate = 1,                ///< Divided by the seconds that a thread ran for.
    kAvgThreads = 2,            ///< Divided by the threads.
    kIsIterationInvariant = 4,  ///< Multiplied by the iterations of all threads.
    kAvgIterations = 8,         ///< Divided by them.
    kInvert = -0x7fffffff - 1,  ///< One over the result of the others.
    kAvgThreadsRate = kAvgThreads | kIsRate,
    kIsIterationInvariantRate = kIsIterationInvariant | kIsRate,
    kAvgIterationsRate = kAvgIterations | kIsRate,
  };
  /// What "k" means on the console.
  enum OneK { kIs1000 = 1000, kIs1024 = 1024 };

  Counter(double number = 0, Flags treatment = kDefaults, OneK base = kIs1000)
      : value(number), flags(treatment), oneK(base) {}

  operator double&() { return value; }
  operator const double&() const { return value; }

  double value;
  Flags flags;
  OneK oneK;
};

constexpr Counter::Flags operator|(Counter::Flags some, Counter::Flags more) {
  return static_cast<Counter::Flags>(static_cast<int>(some) | static_cast<int>(more));
}

using UserCounters = std::map<std::string, Counter>;

}  // namespace benchmark
