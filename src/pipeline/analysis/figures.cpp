// The figures of a pipeline run, as they are stored.

#include <algorithm>
#include <array>
#include <cmath>

#include "core/percentiles.hpp"
#include "pipeline/analysis/findings.hpp"

namespace weir::pipeline {
namespace {

/// A share of the time below which it is taken for none.
constexpr double negligible_share = 0.01;

Amount ratio(Amount part, Amount whole, double factor = 1) {
  return part && whole > 0.0 ? Amount{*part / *whole * factor} : std::nullopt;
}

Amount percent_of(Amount part, Amount whole) {
  const Amount share = ratio(part, whole);
  return share ? Amount{100 * std::clamp(*share, 0.0, 1.0)} : std::nullopt;
}

/// Stores a number that is known. A time is given in seconds, whatever the key's unit.
template <template <class> class KeyOf, class T>
void put(auto& object, const KeyOf<T>& key, Amount number) {
  if (!number || !std::isfinite(*number)) return;
  if constexpr (std::integral<T>) {
    constexpr double largest_count = 9e18;
    key.set(object, static_cast<T>(std::min(*number, largest_count)));
  } else if constexpr (std::floating_point<T>) {
    key.set(object, *number);
  } else {
    key.set(object, Seconds{*number});
  }
}

/// Leaves out the percentiles that too few values make the same as the maximum.
void put_spread(Metrics& metrics, const SpreadKeys& keys, const Distribution& distribution) {
  const auto& [histogram, scale] = distribution;
  const std::array in_order{&keys.p50, &keys.p90, &keys.p99, &keys.p99_9, &keys.p99_99};
  static_assert(in_order.size() == reported_percentiles.size());
  for (std::size_t at = 0; at < in_order.size(); ++at) {
    const NamedPercentile& percentile = reported_percentiles[at];
    const auto count = static_cast<double>(histogram.count());
    if (percentile.percent > 99 && percentile.is_only_maximum(count)) continue;
    const auto value = static_cast<double>(histogram.percentile(percentile.percent));
    in_order[at]->set(metrics, Nanoseconds{value * scale});
  }
  keys.max.set(metrics, Nanoseconds{static_cast<double>(histogram.max()) * scale});
}

void put_throughput(Fields& object, const ThroughputFields& keys, const Study& study,
                    const PipelineUsage& used, double factor = 1) {
  const Delivery delivered = delivery(study.shape, used);
  put(object, keys.items_per_second, ratio(delivered.items, used.seconds, factor));
  put(object, keys.bytes_per_second, ratio(delivered.bytes, used.seconds, factor));
}

Amount total_cpu(const PipelineUsage& used) {
  Amount total;
  for (const StageUsage& stage : used.stages) {
    if (stage.cpu) total = total.value_or(0) + stage.cpu_with_waits();
  }
  return total;
}

void put_overall(Run& run, const Study& study, const Loads& steady) {
  const PipelineKind& keys = pipeline_kind();
  const Recording& recording = study.recording;
  const double seconds = study.steady.seconds;
  const Delivery delivered = delivery(study.shape, study.steady);
  put(run, keys.rate.items, ratio(delivered.items, seconds));
  put(run, keys.rate.bytes, ratio(delivered.bytes, seconds));
  const double came_out = recording.media_stage ? steady.stages[*recording.media_stage].needed : 1;
  put(run, keys.real_time_factor, ratio(study.steady.media_time, seconds, came_out));
  const bool has_a_rate = !run.metrics.values().empty();

  if (const Distribution& latency = recording.latency; latency.histogram.count() > 0) {
    keys.latency.mean.set(run, Nanoseconds{latency.histogram.mean() * latency.scale});
    put_spread(run.metrics, keys.latency, latency);
    run.distributions[PipelineKind::latency_distribution] = latency;
  } else {
    keys.latency.p50.set_absent(run, "no item was followed from end to end");
  }
  if (!has_a_rate) keys.rate.items.set_absent(run, "nothing was counted at the last stage");

  put(run, keys.length, study.whole.seconds);
  put(run, keys.steady_start, study.steady.start);
  put(run, keys.steady_length, seconds);
  put(run, keys.items, delivery(study.shape, study.whole).items);
  put(run, keys.cpu, ratio(total_cpu(study.steady), seconds, 100));
  put(run, keys.cores, recording.cores);
  if (recording.sampling_interval) keys.sampling_interval.set(run, *recording.sampling_interval);
  keys.sample_count.set(run, recording.sample_count);
}

/// Whether a stage's working time may be much more than its own work.
bool overbilled(const Study& study, std::size_t index) {
  return study.graph.stages[index].working_includes_blocked &&
         std::ranges::any_of(study.shape.nodes[index].outputs, [&](std::size_t output) {
           const FillTally& fill = study.whole.channels[output].fill;
           const Amount share = fill_share(study.graph.channels[output], fill);
           return !share || *share > 0.5 || fill.full > negligible_share * fill.seen;
         });
}

/// `time` is that of all its workers in the steady part.
void put_work(Fields& stage, Metrics& metrics, const Study& study, std::size_t index, double time) {
  const StageKeys& keys = pipeline_kind().stage;
  const StageUsage& whole = study.whole.stages[index];
  const StageUsage& steady = study.steady.stages[index];
  put(metrics, keys.working_time, whole.working);
  put(metrics, keys.working, percent_of(steady.working, time));
  if (steady.working && (steady.starved || steady.blocked)) {
    const double waits = steady.starved.value_or(0) + steady.blocked.value_or(0);
    put(metrics, keys.idle, percent_of(time - *steady.working - waits, time));
  }
  if (const auto parts = split_of_work(steady, steady.working.value_or(0));
      parts && (study.shape.nodes[index].active || steady.working > negligible_share * time)) {
    put(metrics, keys.on_cpu, 100 * parts->on_cpu);
    if (steady.run_queue) put(metrics, keys.core_wait, 100 * parts->core_wait);
    put(metrics, keys.off_cpu, 100 * parts->off_cpu);
    if (steady.spinning > 0.0) put(metrics, keys.spinning, 100 * parts->spinning);
  }
  LockUsage locks;
  for (const LockUsage& lock : steady.locks) {
    locks = {locks.waited + lock.waited, std::max(locks.held, lock.held)};
  }
  if (locks.waited + locks.held > 0)
    put(metrics, keys.lock_wait, percent_of(locks.waited, steady.working));
  if (locks.held > 0) put(metrics, keys.lock_held, percent_of(locks.held, steady.working));
  put(metrics, keys.item.mean, ratio(whole.working, whole.items));
  const ItemTimes& times = study.recording.item_times[index];
  if (times.recent) keys.item_recent.set(metrics, *times.recent);
  if (times.distribution.histogram.count() == 0) return;
  keys.item_times.set(stage, times.sampled ? ItemsTimed::sampled : ItemsTimed::all);
  put_spread(metrics, keys.item, times.distribution);
}

/// `rank` is 0 for a stage that has none.
Fields stage_figures(const Study& study, const StageLoad& load, std::size_t index,
                     std::size_t rank) {
  const StageKeys& keys = pipeline_kind().stage;
  const StageInfo& info = study.graph.stages[index];
  const StageUsage& whole = study.whole.stages[index];
  const StageUsage& used = study.steady.stages[index];
  const int workers = std::max(info.workers, 1);
  const double time = study.steady.seconds * workers;
  Fields stage;
  keys.name.set(stage, study.shape.nodes[index].name);
  put(stage, keys.workers, workers);
  if (info.pool) keys.pool.set(stage, study.graph.pools[*info.pool].name);
  if (rank > 0) keys.rank.set(stage, rank);

  Metrics metrics;
  put(metrics, keys.items, whole.items);
  put(metrics, keys.rate.items, ratio(used.items, study.steady.seconds));
  if (overbilled(study, index)) {
    put(metrics, keys.item_with_blocked, ratio(whole.working, whole.items));
  } else {
    put_work(stage, metrics, study, index, time);
  }
  put(metrics, keys.starved_time, whole.starved);
  put(metrics, keys.blocked_time, whole.blocked);
  put(metrics, keys.starved, percent_of(used.starved, time));
  put(metrics, keys.blocked, percent_of(used.blocked, time));
  if (whole.cpu) {
    put(metrics, keys.cpu_time, whole.cpu_with_waits());
    put(metrics, keys.item_cpu, ratio(whole.all_cpu(), whole.items));
    put(metrics, keys.cpu, ratio(used.cpu_with_waits(), study.steady.seconds, 100));
    put(metrics, keys.cpu_share, percent_of(used.cpu_with_waits(), total_cpu(study.steady)));
  }
  if (rank > 0 && !load.untimed) put(metrics, keys.load, 100 * load.load());
  const StageNode& node = study.shape.nodes[index];
  if (rank > 0 && !(node.inputs.empty() && node.outputs.empty())) {
    put(metrics, keys.pressure, ratio(load.pressure, 1, 100));
  }
  keys.metrics.set(stage, std::move(metrics));
  return stage;
}

Fields channel_figures(const Study& study, std::size_t index) {
  const ChannelKeys& keys = pipeline_kind().channel;
  const ChannelInfo& info = study.graph.channels[index];
  const ChannelUsage& whole = study.whole.channels[index];
  const ChannelUsage& steady = study.steady.channels[index];
  Fields channel;
  keys.name.set(channel, study.shape.channel_names[index]);
  keys.from.set(channel, study.shape.names_of(info.from));
  keys.to.set(channel, study.shape.names_of(info.to));
  keys.unit.set(channel, info.unit);
  put(channel, keys.capacity, info.capacity);

  Metrics metrics;
  if (const double seen = steady.fill.seen.count(); seen > 0) {
    put(metrics, keys.mean_fill, steady.fill.fill_seconds / seen);
    put(metrics, keys.peak_fill, steady.fill.peak);
    put(metrics, keys.mean_fill_share, percent_of(steady.fill.fill_seconds / seen, info.capacity));
    if (info.capacity > 0.0 || steady.fill.full > Seconds{}) {
      put(metrics, keys.full, percent_of(steady.fill.full.count(), seen));
    }
    put(metrics, keys.empty, percent_of(steady.fill.empty.count(), seen));
  }
  put(metrics, keys.pushes, whole.pushes);
  put(metrics, keys.pops, whole.pops);
  put(metrics, keys.drops, whole.drops);
  if (steady.drops > 0.0) {
    put(metrics, keys.dropped, percent_of(steady.drops, *steady.drops + steady.pops.value_or(0)));
  }
  put(metrics, keys.overflows, whole.overflows);
  put(metrics, keys.bytes, whole.bytes);
  put(metrics, keys.starved_time, whole.starved);
  put(metrics, keys.blocked_time, whole.blocked);
  put(metrics, keys.rate.items, ratio(steady.pops, study.steady.seconds));
  put(metrics, keys.rate.bytes, ratio(steady.bytes, study.steady.seconds));
  keys.metrics.set(channel, std::move(metrics));
  return channel;
}

Fields what_if_figures(const Study& study, const WhatIf& what_if) {
  const WhatIfKeys& keys = pipeline_kind().what_if;
  Fields fields;
  keys.change.set(fields, what_if.change);
  put(fields, keys.capacity, what_if.capacity);
  if (what_if.change == Change::deeper_queue) {
    keys.channel.set(fields, study.shape.channel_names[what_if.subject]);
  } else if (what_if.change == Change::unshared_lock) {
    keys.lock.set(fields, study.lock_name(what_if.subject));
  } else if (what_if.is_of_a_circuit()) {
    const std::optional<std::size_t> list = study.circuits[what_if.subject].channel;
    if (list) keys.channel.set(fields, study.shape.channel_names[*list]);
  } else {
    keys.stage.set(fields, study.shape.nodes[what_if.subject].name);
  }
  keys.gain.set(fields, rounded_percent(what_if.gain));
  put_throughput(fields, keys, study, study.steady, 1 + what_if.gain);
  keys.next_limit.set(fields, what_if.next.limit);
  if (what_if.next.limit == Resource::stage) {
    keys.next_stage.set(fields, study.shape.nodes[what_if.next.stage].name);
  }
  return fields;
}

Fields slice_figures(const Study& study, const TimeSlice& slice) {
  const TimeSliceKeys& keys = pipeline_kind().slice;
  Fields fields;
  keys.start.set(fields, slice.used.start);
  keys.length.set(fields, slice.used.seconds);
  keys.steady.set(fields, slice.steady);
  put_throughput(fields, keys, study, slice.used);
  fields[keys.bottleneck] = study.shape.name_or_null(slice.bottleneck);
  List loads;
  for (std::size_t stage = 0; stage < slice.loads.stages.size(); ++stage) {
    const StageLoad& load = slice.loads.stages[stage];
    const bool known = study.shape.nodes[stage].active && (!load.untimed || load.pressure);
    loads.push_back(known ? Value{rounded_percent(load.load())} : Value{});
  }
  List fills;
  for (std::size_t channel = 0; channel < slice.used.channels.size(); ++channel) {
    const Amount fill =
        fill_share(study.graph.channels[channel], slice.used.channels[channel].fill);
    fills.push_back(fill ? Value{rounded_percent(*fill)} : Value{});
  }
  keys.loads.set(fields, std::move(loads));
  keys.fills.set(fields, std::move(fills));
  return fields;
}

}  // namespace

void store_figures(Run& run, const Study& study, const Loads& steady, const GainForecast& forecast,
                   const std::vector<TimeSlice>& slices) {
  put_overall(run, study, steady);
  const auto store = [&](const Detail<List>& key, std::size_t count, auto figures_of) {
    List list;
    for (std::size_t at = 0; at < count; ++at) list.emplace_back(figures_of(at));
    key.set(run, std::move(list));
  };
  std::vector<std::size_t> ranks(study.graph.stages.size());
  for (std::size_t at = 0; at < forecast.ranking.size(); ++at) ranks[forecast.ranking[at]] = at + 1;
  const PipelineKind& keys = pipeline_kind();
  store(keys.stages, ranks.size(),
        [&](auto at) { return stage_figures(study, steady.stages[at], at, ranks[at]); });
  store(keys.channels, study.graph.channels.size(),
        [&](auto at) { return channel_figures(study, at); });
  store(keys.what_ifs, forecast.what_ifs.size(),
        [&](auto at) { return what_if_figures(study, forecast.what_ifs[at]); });
  store(keys.timeline, slices.size(), [&](auto at) { return slice_figures(study, slices[at]); });
}

}  // namespace weir::pipeline
