/// What a suite has registered, and the cases that it makes.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include <benchmark/weir/family.h>
#include <benchmark/weir/reporter.h>

#include "micro/session/case.hpp"

namespace weir::gbench {

/// The settings behind a benchmark::Benchmark.
struct Family {
  using Step = benchmark::internal::Callback<const benchmark::State&>;
  using Body = benchmark::internal::Callback<int>;

  static Family& of(benchmark::Benchmark& owner) { return *owner.weir_family_; }

  /// What all its cases have alike. The name is the family's.
  micro::Case described;
  bool uses_real_time = false;

  std::vector<std::vector<std::int64_t>> argument_sets;
  std::vector<std::string> argument_names;
  int range_multiplier = 8;
  std::vector<int> thread_counts;

  /// The usual ones and `described`'s, for reporters.
  std::vector<benchmark::internal::Statistics> statistics;

  benchmark::BigO complexity = benchmark::oNone;
  benchmark::BigOFunc* complexity_curve = nullptr;

  std::unique_ptr<Step> setup;
  std::unique_ptr<Step> teardown;
  /// Runs the body on so many threads.
  std::unique_ptr<benchmark::internal::Callback<int, Body&>> thread_runner;
};

/// In the order of registration.
std::vector<std::unique_ptr<benchmark::Benchmark>>& registered();

/// One case of a family: a set of arguments and a count of threads.
struct Instance {
  benchmark::Benchmark* function;
  /// Its place among all that are registered.
  std::size_t family_number;
  std::vector<std::int64_t> arguments;
  int threads;

  [[nodiscard]] const Family& family() const { return Family::of(*function); }
  /// The same as Google Benchmark gives it.
  [[nodiscard]] benchmark::BenchmarkName name() const;
  [[nodiscard]] micro::Case describe() const;
};

/// Those of every registered family whose name does not begin with "DISABLED_".
std::vector<Instance> all_instances();

/// The two enumerations have the same order.
inline micro::TimeUnit to_weir(benchmark::TimeUnit unit) {
  return static_cast<micro::TimeUnit>(unit);
}
inline benchmark::TimeUnit to_google(micro::TimeUnit unit) {
  return static_cast<benchmark::TimeUnit>(unit);
}

}  // namespace weir::gbench
