/// The kind "pipeline": all that such a run stores. docs/results.md says what each key means.
#pragma once

#include "core/kind.hpp"

namespace weir::pipeline {

enum class FillUnit { items, bytes };
/// Which of a stage's items were timed.
enum class ItemsTimed { all, sampled };
/// The verdict. The first three say how the stage that is blamed spends its working time.
enum class LimitedBy { cpu, waiting, mixed, cores, input, lock, pool, tokens, serial, buffer };
/// What can run out.
enum class Resource { stage, cores, input, lock, pool, tokens };
enum class Change {
  faster_20_percent,
  twice_as_fast,
  another_worker,
  deeper_queue,
  unshared_lock,
  larger_pool,
  more_tokens,
  own_core
};
enum class RankedBy {
  replay,    ///< The recorded items were played again.
  load,      ///< Working times.
  pressure,  ///< Fills, and CPU time if there is any.
};

/// Of a run, a stage or a channel.
struct RateKeys {
  MetricSet& set;
  MetricKey::Traits item_traits;
  Metric<double> items{set, "items_per_second", item_traits};
  Metric<double> bytes{set, "bytes_per_second", {.better = item_traits.better}};
};

/// How a time is distributed.
struct SpreadKeys {
  MetricSet& set;
  std::string prefix;
  MetricKey::Traits traits;
  Metric<Nanoseconds> mean{set, prefix + "_mean_ns", traits};
  Metric<Nanoseconds> p50{set, prefix + "_p50_ns", traits};
  Metric<Nanoseconds> p90{set, prefix + "_p90_ns", traits};
  Metric<Nanoseconds> p99{set, prefix + "_p99_ns", traits};
  Metric<Nanoseconds> p99_9{set, prefix + "_p99_9_ns", traits};
  Metric<Nanoseconds> p99_99{set, prefix + "_p99_99_ns", traits};
  Metric<Nanoseconds> max{set, prefix + "_max_ns", traits};
};

/// What a stage and a channel both have.
struct PartKeys {
  Shape shape;
  Field<std::string> name{shape, "name", {.required = true}};
  Field<Metrics> metrics{shape, "metrics", {.required = true}};

  MetricSet set;
  RateKeys rate{set};
  Metric<Seconds> starved_time{set, "starved_seconds"};
  Metric<Seconds> blocked_time{set, "blocked_seconds"};
};

struct StageFunctionKeys {
  Shape shape;
  Field<std::string> name{shape, "name", {.required = true}};
  Field<double> share{shape, "cpu_share_percent", {.required = true}};
};

struct StageKeys : PartKeys {
  Field<std::uint64_t> workers{shape, "workers", {.required = true}};
  Field<std::string> pool{shape, "pool"};
  Field<std::uint64_t> rank{shape, "rank"};
  Field<ItemsTimed> item_times{
      shape, "item_times", {.words = {{ItemsTimed::all, "all"}, {ItemsTimed::sampled, "sampled"}}}};
  StageFunctionKeys function;
  Field<List> functions{shape, "functions", {.shape = &function.shape}};

  Metric<std::int64_t> items{set, "items"};
  Metric<Seconds> working_time{set, "working_seconds"};
  Metric<double> working{set, "working_percent"};
  Metric<double> starved{set, "starved_percent"};
  Metric<double> blocked{set, "blocked_percent"};
  Metric<double> idle{set, "idle_percent"};
  Metric<double> on_cpu{set, "on_cpu_percent"};
  Metric<double> core_wait{set, "core_wait_percent"};
  Metric<double> off_cpu{set, "off_cpu_percent"};
  Metric<double> spinning{set, "spinning_percent"};
  Metric<double> lock_wait{set, "lock_wait_percent"};
  Metric<double> lock_held{set, "lock_held_percent"};
  Metric<Seconds> cpu_time{set, "cpu_seconds"};
  Metric<double> cpu{set, "cpu_percent"};
  Metric<double> cpu_share{set, "cpu_share_percent"};
  SpreadKeys item{set, "item"};
  Metric<Nanoseconds> item_recent{set, "item_recent_ns"};
  Metric<Nanoseconds> item_cpu{set, "item_cpu_ns"};
  Metric<Nanoseconds> item_with_blocked{set, "item_with_blocked_ns"};
  Metric<double> load{set, "load_percent"};
  Metric<double> pressure{set, "pressure_percent"};
};

struct ChannelKeys : PartKeys {
  Field<std::vector<std::string>> from{shape, "from", {.required = true}};
  Field<std::vector<std::string>> to{shape, "to", {.required = true}};
  Field<FillUnit> unit{
      shape,
      "unit",
      {.required = true, .words = {{FillUnit::items, "items"}, {FillUnit::bytes, "bytes"}}}};
  /// 0 is a direct call.
  Field<std::uint64_t> capacity{shape, "capacity"};

  Metric<double> mean_fill{set, "mean_fill"};
  Metric<double> peak_fill{set, "peak_fill"};
  Metric<double> mean_fill_share{set, "mean_fill_percent"};
  Metric<double> full{set, "full_percent"};
  Metric<double> empty{set, "empty_percent"};
  Metric<std::int64_t> pushes{set, "pushes"};
  Metric<std::int64_t> pops{set, "pops"};
  Metric<std::int64_t> drops{set, "drops"};
  Metric<double> dropped{set, "dropped_percent"};
  Metric<std::int64_t> overflows{set, "overflows"};
  Metric<std::int64_t> bytes{set, "bytes"};
};

struct PipelineVerdictKeys {
  Shape shape;
  Field<LimitedBy> limit{shape,
                         "limit",
                         {.required = true,
                          .words = {{LimitedBy::cpu, "cpu"},
                                    {LimitedBy::waiting, "waiting"},
                                    {LimitedBy::mixed, "mixed"},
                                    {LimitedBy::cores, "cores"},
                                    {LimitedBy::input, "input"},
                                    {LimitedBy::lock, "lock"},
                                    {LimitedBy::pool, "pool"},
                                    {LimitedBy::tokens, "tokens"},
                                    {LimitedBy::serial, "serial"},
                                    {LimitedBy::buffer, "buffer"}}}};
  Field<std::string> stage{shape, "stage", {.required = true, .nullable = true}};
  Field<std::string> text{shape, "text", {.required = true}};
  Field<std::string> repair{shape, "repair"};
  Field<RankedBy> evidence{shape,
                           "evidence",
                           {.words = {{RankedBy::replay, "replay"},
                                      {RankedBy::load, "load"},
                                      {RankedBy::pressure, "pressure"}}}};
  Field<std::vector<std::string>> too_close{shape, "too_close"};
  Field<bool> moved{shape, "moved"};
};

/// An object that has a throughput among its fields, under the names of the run's own.
struct ThroughputFields {
  const RateKeys& rate;
  Shape shape;
  Field<double> items_per_second{shape, rate.items.name};
  Field<double> bytes_per_second{shape, rate.bytes.name};
};

struct WhatIfKeys : ThroughputFields {
  Field<Change> change{shape,
                       "change",
                       {.required = true,
                        .words = {{Change::faster_20_percent, "faster_20_percent"},
                                  {Change::twice_as_fast, "twice_as_fast"},
                                  {Change::another_worker, "another_worker"},
                                  {Change::deeper_queue, "deeper_queue"},
                                  {Change::unshared_lock, "unshared_lock"},
                                  {Change::larger_pool, "larger_pool"},
                                  {Change::more_tokens, "more_tokens"},
                                  {Change::own_core, "own_core"}}}};
  Field<std::string> stage{shape, "stage"};
  Field<std::string> channel{shape, "channel"};
  Field<std::string> lock{shape, "lock"};
  Field<std::uint64_t> capacity{shape, "capacity"};
  Field<double> gain{shape, "gain_percent", {.required = true}};
  Field<Resource> next_limit{shape,
                             "next_limit",
                             {.required = true,
                              .words = {{Resource::stage, "stage"},
                                        {Resource::cores, "cores"},
                                        {Resource::input, "input"},
                                        {Resource::lock, "lock"},
                                        {Resource::pool, "pool"},
                                        {Resource::tokens, "tokens"}}}};
  Field<std::string> next_stage{shape, "next_stage"};
};

struct TimeSliceKeys : ThroughputFields {
  Field<double> start{shape, "start_seconds", {.required = true}};
  Field<double> length{shape, "seconds", {.required = true}};
  Field<bool> steady{shape, "steady", {.required = true}};
  Field<std::string> bottleneck{shape, "bottleneck", {.required = true, .nullable = true}};
  /// A number or null for each stage, and for each channel.
  Field<List> loads{shape, "load_percent", {.required = true}};
  Field<List> fills{shape, "fill_percent", {.required = true}};
};

struct PipelineKind : Kind {
  PipelineKind();

  Metric<Seconds> length{metrics, "seconds", {.required = true}};
  /// One that runs for a set time shows its speed in its rate alone.
  RateKeys rate{metrics, {.better = Better::higher, .leads = true, .otherwise = &length}};
  Metric<double> real_time_factor{metrics, "real_time_factor", {.better = Better::higher}};
  SpreadKeys latency{metrics, "latency", {.better = Better::lower}};
  static constexpr std::string_view latency_distribution = "latency_ns";
  Metric<Seconds> steady_start{metrics, "steady_start_seconds"};
  Metric<Seconds> steady_length{metrics, "steady_seconds"};
  Metric<std::int64_t> items{metrics, "items"};
  Metric<double> cpu{metrics, "cpu_percent"};
  Metric<double> cores{metrics, "cores"};
  Metric<Nanoseconds> sampling_interval{metrics, "sampling_interval_ns"};
  Metric<std::uint64_t> sample_count{metrics, "sample_count"};

  /// Texts in a shell pipeline. A program's own configuration may give these names any value.
  Parameter<Value> script{parameters, "pipeline"};
  Parameter<Value> shell{parameters, "shell"};

  StageKeys stage;
  ChannelKeys channel;
  PipelineVerdictKeys verdict_keys;
  WhatIfKeys what_if{{rate}};
  TimeSliceKeys slice{{rate}};

  Detail<Fields> verdict{details, "verdict", {.required = true, .shape = &verdict_keys.shape}};
  Detail<List> stages{details, "stages", {.required = true, .shape = &stage.shape}};
  Detail<List> channels{details, "channels", {.required = true, .shape = &channel.shape}};
  Detail<List> what_ifs{details, "what_if", {.shape = &what_if.shape}};
  Detail<List> timeline{details, "timeline", {.shape = &slice.shape}};
  Detail<int> exit_status{details, "exit_status"};

  /// From the verdict; nothing if there is none.
  [[nodiscard]] std::optional<LimitedBy> limit_of(const Run& run) const {
    return verdict_keys.limit.in(verdict.of(run));
  }
  [[nodiscard]] std::string_view blamed_in(const Run& run) const {
    return verdict_keys.stage.in(verdict.of(run));
  }
};

const PipelineKind& pipeline_kind();

/// Static objects end in the reverse order of their making. This makes those of all the kinds, so
/// that they outlast a static Pipeline that is being made, or a handler that atexit() gets next.
void prepare_for_report_at_exit();

}  // namespace weir::pipeline
