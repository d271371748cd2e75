/// Counts what an iteration of a case does, exactly, by tracing a few of them.
#pragma once

#include "compare/causes/profile.hpp"
#include "compare/google/program.hpp"

namespace weir::compare::causes {

/// Each is for one iteration, and absent if it could not be counted. With Google Benchmark 1.7,
/// which takes no count of iterations, it holds the case's set-up and the library's own work too.
struct IterationCounts {
  /// Of the functions that were asked for, in their order.
  std::vector<std::optional<double>> calls;
  std::optional<double> allocations;
  std::optional<double> system_calls;
  std::optional<double> page_faults;
  /// How many iterations they are the mean of.
  double iterations = 0;
  bool with_set_up = false;
};

/// It is the difference between a run of one iteration and one of `iterations` more.
IterationCounts count_iteration(google::BenchmarkProgram& program, const google::CaseName& name,
                                std::uint64_t iterations, bool by_repetitions,
                                std::span<const std::optional<FunctionPlace>> functions);

}  // namespace weir::compare::causes
