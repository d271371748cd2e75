/// What a function's run holds. docs/results.md explains each key.
///
/// A case's parameters and counters have the names that its author chose, and events have perf's.
/// Those are not declared.
#pragma once

#include <cstdint>

#include "core/kind.hpp"

namespace weir::micro {

enum class StopReason { precision, time_limit, min_time, iterations, costly_setup, one_batch };
/// Which time a Google Benchmark case takes its rates over.
enum class RateBasis { cpu, real, manual };

/// The metrics of anything that is counted, by its stem: "cycles_per_iteration", and how much that
/// differs between samples.
std::string count_key(std::string_view stem);
std::string spread_key(std::string_view stem);
/// Nothing unless `key` is a count_key().
std::optional<std::string_view> stem_of(std::string_view key);

/// Something that is counted without being asked for.
struct UsualCount {
  /// For people. `shows_zero` tells whether it is news that there were none.
  struct Noun {
    std::string_view one;
    std::string_view many;
    bool shows_zero = true;
  };

  std::string_view stem;
  Noun noun;
  Metric<double> each;
  Metric<double> spread;

  UsualCount(MetricSet& metrics, std::vector<const UsualCount*>& all, std::string_view key_stem,
             Noun words);
};

/// A counter that a Google Benchmark case kept, with its final value.
struct GoogleCounterKeys {
  Shape shape;
  Field<std::string> name{shape, "name"};
  /// Null if it is not finite, and then `non_finite` is "nan", "inf" or "-inf".
  Field<double> value{shape, "value", {.nullable = true}};
  Field<std::string> non_finite{shape, "non_finite"};
  Field<std::int64_t> flags{shape, "flags"};
  Field<std::int64_t> one_k{shape, "one_k"};

  /// Of Google Benchmark's Counter::Flags.
  static constexpr std::int64_t is_rate = 1;
  static constexpr std::int64_t is_inverted = std::int64_t{1} << 31;
};

/// What only the Google Benchmark front knows of a run.
struct GoogleKeys {
  GoogleCounterKeys counter;
  Shape shape;
  Field<RateBasis> uses{
      shape,
      "uses",
      {.words = {
           {RateBasis::cpu, "cpu"}, {RateBasis::real, "real"}, {RateBasis::manual, "manual"}}}};
  Field<int> threads{shape, "threads"};
  Field<std::string> label{shape, "label"};
  /// The case chose not to run. Its run has failed, but the suite has not.
  Field<bool> skipped{shape, "skipped"};
  Field<List> counters{shape, "counters", {.shape = &counter.shape}};
  Field<std::int64_t> complexity_n{shape, "complexity_n"};
  /// Of the call that a MemoryManager watched.
  Field<std::int64_t> memory_iterations{shape, "memory_iterations"};
};

struct MicroKind : Kind {
  MicroKind() : Kind("micro") {}

  Metric<std::uint64_t> iterations{metrics, "iterations"};
  Metric<Nanoseconds> real_time{
      metrics,
      "real_time_ns",
      {.better = Better::lower, .leads = true, .low = &real_time_low, .high = &real_time_high}};
  Metric<Nanoseconds> real_time_low{metrics, "real_time_low_ns"};
  Metric<Nanoseconds> real_time_high{metrics, "real_time_high_ns"};
  Metric<Nanoseconds> cpu_time{metrics, "cpu_time_ns", {.better = Better::lower}};
  Metric<Seconds> seconds{metrics, "seconds"};
  Metric<Seconds> watched{metrics, "watched_seconds"};
  Metric<Nanoseconds> with_outliers{metrics, "real_time_with_outliers_ns"};
  Metric<Nanoseconds> empty_loop{metrics, "empty_loop_ns"};
  Metric<double> item_rate{metrics, "items_per_second", {.better = Better::higher}};
  Metric<double> byte_rate{metrics, "bytes_per_second", {.better = Better::higher}};

  std::vector<const UsualCount*> counts;
  UsualCount cycles{metrics, counts, "cycles", {"cycle", "cycles"}};
  UsualCount instructions{metrics, counts, "instructions", {"instruction", "instructions"}};
  UsualCount branch_misses{metrics, counts, "branch_misses", {"branch miss", "branch misses"}};
  UsualCount cache_misses{metrics, counts, "cache_misses", {"cache miss", "cache misses"}};
  UsualCount allocations{metrics, counts, "allocations", {"allocation", "allocations"}};
  UsualCount allocated_bytes{
      metrics, counts, "allocated_bytes", {"B allocated", "B allocated", false}};
  UsualCount page_faults{metrics, counts, "page_faults", {"page fault", "page faults", false}};
  UsualCount major_faults{metrics, counts, "major_faults", {"major fault", "major faults", false}};
  UsualCount context_switches{
      metrics, counts, "context_switches", {"context switch", "context switches", false}};
  Metric<double> instructions_per_cycle{metrics, "instructions_per_cycle"};

  /// A count in a Google Benchmark suite. Any other may give that name to what it likes.
  Parameter<Value> threads{parameters, "threads"};

  Detail<StopReason> stopped_by{details,
                                "stopped_by",
                                {.words = {{StopReason::precision, "precision"},
                                           {StopReason::time_limit, "time_limit"},
                                           {StopReason::min_time, "min_time"},
                                           {StopReason::iterations, "iterations"},
                                           {StopReason::costly_setup, "costly_setup"},
                                           {StopReason::one_batch, "one_batch"}}}};
  Detail<std::string> interval_covers{details, "interval_covers"};
  Detail<std::uint64_t> processes{details, "processes"};
  /// The key of the samples that hold each one's time.
  std::string_view process_times = "process_real_time_ns";
  Detail<bool> quick{details, "quick"};
  Detail<bool> two_humps{details, "two_humps"};
  Detail<bool> drifted{details, "drifted"};
  /// How many perf has counted.
  Detail<std::uint64_t> perf_iterations{details, "perf_iterations"};
  /// Of a run that was read from Google Benchmark's own format.
  Detail<std::string> label{details, "label"};
  /// The program has a main() of its own, to which a flag like --out in its command belongs.
  Detail<bool> own_main{details, "own_main"};
  GoogleKeys google;
  Detail<Fields> google_benchmark{details, "google_benchmark", {.shape = &google.shape}};
};

const MicroKind& micro_kind();

/// With nothing measured.
Run micro_run(std::string name);

/// Whether a metric is one of Weir's counts for an iteration, or one that the case itself kept.
bool is_count(std::string_view key);
bool is_own_counter(std::string_view key);

/// The key of a Google Benchmark counter whose own name is that of one of Weir's figures.
std::string user_key(std::string_view name);

bool is_skipped(const Run& run);

/// How many times its time another run of the same code can show.
double noise_of_one_run(const Run& run);

}  // namespace weir::micro
