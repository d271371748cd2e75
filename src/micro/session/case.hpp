/// A case as its front describes it, before it is measured.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "micro/engine/stopwatch.hpp"
#include "micro/session/options.hpp"

namespace weir::micro {

/// A figure of a case's repetitions, besides their mean, median, stddev and cv.
struct Statistic {
  std::string name;
  std::function<double(const std::vector<double>&)> compute;
  /// Whether it is a share, in which 1 is 100%, and not a time.
  bool is_percentage = false;
};

struct Case {
  std::string name;
  Fields parameters;
  /// These beat the command line's.
  std::optional<std::uint64_t> iterations;
  std::optional<Seconds> min_time;
  std::optional<Seconds> warmup;
  std::optional<std::uint64_t> repetitions;
  std::optional<TimeUnit> time_unit;
  std::optional<bool> report_aggregates_only;
  std::optional<bool> display_aggregates_only;
  Timing timing;
  std::uint64_t threads = 1;

  /// Neighbours with the same number are a family; a case without one is a family by itself. The
  /// session numbers the chosen families, and the cases in each, from 0.
  std::optional<std::size_t> family;
  std::vector<Statistic> statistics;
};

}  // namespace weir::micro
