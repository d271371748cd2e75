/// What the run of a timed command holds. docs/time.md explains each key.
#pragma once

#include "compare/kind/keys.hpp"

namespace weir::timing {

struct CommandKind : Kind {
  CommandKind() : Kind("command") {}

  Parameter<std::string> line{parameters, "line", {.wording = "{}", .usual = "*"}};
  Parameter<std::string> shell{parameters, "shell", {.wording = "in {}"}};
  Parameter<double> threshold{
      parameters, "threshold", {.identifies = false, .wording = "threshold {}", .usual = "*"}};

  Metric<Nanoseconds> real_low{metrics, "real_time_low_ns"};
  Metric<Nanoseconds> real_high{metrics, "real_time_high_ns"};
  Metric<Nanoseconds> real_time{metrics,
                                "real_time_ns",
                                {.better = Better::lower,
                                 .required = true,
                                 .leads = true,
                                 .low = &real_low,
                                 .high = &real_high}};
  Metric<Nanoseconds> median{metrics, "real_time_median_ns", {Better::lower}};
  Metric<Nanoseconds> least{metrics, "real_time_min_ns", {Better::lower}};
  Metric<Nanoseconds> most{metrics, "real_time_max_ns", {Better::lower}};
  Metric<Nanoseconds> deviation{metrics, "real_time_stddev_ns"};
  Metric<Nanoseconds> cpu_time{metrics, "cpu_time_ns", {Better::lower}};
  Metric<Nanoseconds> user_time{metrics, "user_time_ns", {Better::lower}};
  Metric<Nanoseconds> system_time{metrics, "system_time_ns", {Better::lower}};
  Metric<std::int64_t> peak_memory{metrics, "peak_memory_bytes", {Better::lower}};
  Metric<std::size_t> runs{metrics, "runs"};
  /// Its time ÷ the reference's. The interval holds for all commands together.
  Metric<double> ratio{metrics, "ratio"};
  Metric<double> ratio_low{metrics, "ratio_low"};
  Metric<double> ratio_high{metrics, "ratio_high"};

  /// Its name as hyperfine gives it, without what tells namesakes apart.
  Detail<std::string> label{details, "label"};
  Detail<Fields> variables{details, "variables"};
  Detail<std::size_t> rank{details, "rank"};
  Detail<bool> reference{details, "reference"};
  Detail<compare::CostVerdict> verdict{
      details,
      "verdict",
      {.words = {{compare::CostVerdict::slower, "slower"},
                 {compare::CostVerdict::faster, "faster"},
                 {compare::CostVerdict::same, "same"},
                 {compare::CostVerdict::inconclusive, "inconclusive"}}}};
  /// Of each run, unless all are 0.
  Detail<List> exit_codes{details, "exit_codes"};
};

const CommandKind& command_kind();

}  // namespace weir::timing
