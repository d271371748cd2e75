/// One case of a family: a set of arguments and a count of threads.
#pragma once

#include <benchmark/weir/reporter.h>

#include "gbench/family.hpp"

namespace weir::gbench {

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

}  // namespace weir::gbench
