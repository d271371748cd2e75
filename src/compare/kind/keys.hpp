/// What a comparison's run holds. docs/results.md explains each key.
#pragma once

#include <array>

#include "micro/kind/keys.hpp"

namespace weir::compare {

/// Something of the old side, and the same of the new.
template <class T>
using Both = std::array<T, 2>;

inline constexpr Both<std::string_view> side_names{"old", "new"};

/// The cases of two commands, each named for the figure that it is judged by.
inline constexpr std::string_view wall_time_case = "wall time";
inline constexpr std::string_view cpu_time_case = "CPU time";
inline constexpr std::string_view peak_memory_case = "peak memory";
inline constexpr std::array command_cases{wall_time_case, cpu_time_case, peak_memory_case};

/// The metric that has one side's figure of `basis`: "old_real_time_ns".
std::string side_key(std::size_t side, std::string_view basis);

enum class CostVerdict { slower, faster, same, inconclusive, layout };
/// Of a case that only one side has.
enum class Presence { added, removed };

/// A figure that is stored for each side.
struct SideMetrics {
  SideMetrics(MetricSet& set, std::string_view basis)
      : name(basis), sides{{{set, side_key(0, basis)}, {set, side_key(1, basis)}}} {}

  std::string_view name;
  Both<Metric<double>> sides;
};

struct ComparisonKind : Kind {
  ComparisonKind() : Kind("comparison") {}

  /// New cost ÷ old cost. Its interval holds for all cases together, so it is no 95% interval.
  Metric<double> ratio{metrics, "ratio", {.better = Better::lower}};
  Metric<double> ratio_low{metrics, "ratio_low"};
  Metric<double> ratio_high{metrics, "ratio_high"};
  Metric<std::size_t> pairs{metrics, "pairs"};
  Metric<Seconds> seconds{metrics, "seconds"};
  /// Stored results can be compared by any of their metrics, which side_key() names.
  SideMetrics real_time{metrics, micro::micro_kind().real_time};
  SideMetrics cpu_time{metrics, micro::micro_kind().cpu_time};
  SideMetrics peak_memory{metrics, "peak_memory_bytes"};
  SideMetrics instructions{metrics, micro::micro_kind().instructions.stem};
  SideMetrics allocations{metrics, micro::micro_kind().allocations.stem};
  Both<Metric<std::size_t>> processes{{{metrics, "old_processes"}, {metrics, "new_processes"}}};

  Parameter<double> threshold{parameters, "threshold"};

  Detail<CostVerdict> verdict{details,
                              "verdict",
                              {.words = {{CostVerdict::slower, "slower"},
                                         {CostVerdict::faster, "faster"},
                                         {CostVerdict::same, "same"},
                                         {CostVerdict::inconclusive, "inconclusive"},
                                         {CostVerdict::layout, "layout"}}}};
  /// It reaches nothing that differs between the sides.
  Detail<bool> untouched{details, "untouched"};
  /// The figure that the ratio is of.
  Detail<std::string> basis{details, "basis"};
  Detail<bool> paired{details, "paired"};
  Detail<Presence> presence{
      details, "presence", {.words = {{Presence::added, "added"}, {Presence::removed, "removed"}}}};
  /// It is inconclusive, but its mean stayed far past the threshold, so it fails the gate.
  Detail<bool> far_past{details, "far_past_threshold"};
  Detail<bool> skipped{details, "skipped"};
  Detail<bool> crashed{details, "crashed"};

  /// A function that takes longer. Times and calls are for one iteration.
  struct CauseKeys {
    Shape shape;
    Field<std::string> function{shape, "function"};
    Field<double> share{shape, "share_percent"};
    Both<Field<double>> times{{{shape, "old_ns"}, {shape, "new_ns"}}};
    Field<bool> code_changed{shape, "code_changed"};
    Both<Field<double>> calls{{{shape, "old_calls"}, {shape, "new_calls"}}};
    /// It spends most of its time asleep.
    Field<bool> waits{shape, "waits"};
    Field<std::vector<std::string>> lines{shape, "lines"};
  } cause;
  Detail<List> causes{details, "causes", {.shape = &cause.shape}};
  /// How many more an iteration has, of those that changed.
  struct CountKeys {
    Shape shape;
    Field<double> allocations{shape, "allocations"};
    Field<double> page_faults{shape, "page_faults"};
    Field<double> system_calls{shape, "system_calls"};
    Field<double> waits{shape, "waits"};
    Field<bool> with_set_up{shape, "with_set_up"};
  } more;
  Detail<Fields> count_changes{details, "count_changes", {.shape = &more.shape}};
  struct StackKeys {
    Shape shape;
    /// The outermost first.
    Field<std::vector<std::string>> calls{shape, "calls"};
    Both<Field<double>> times{{{shape, "old_ns"}, {shape, "new_ns"}}};
  } stack;
  Detail<List> stacks{details, "stacks", {.shape = &stack.shape}};

  /// What a comparison adds to its result's environment.
  struct SideLabels {
    Shape shape;
    Both<Field<std::string>> labels{{{shape, "old"}, {shape, "new"}}};
    /// Between the environments of two stored results.
    Shape difference;
    Field<std::string> setting{difference, "key"};
    Both<Field<Value>> values{{{difference, "old"}, {difference, "new"}}};
    Field<List> differences{shape, "differences", {.shape = &difference}};
  } side;
  Shape environment;
  Field<Fields> sides{environment, "comparison", {.shape = &side.shape}};
};

const ComparisonKind& comparison_kind();

}  // namespace weir::compare
