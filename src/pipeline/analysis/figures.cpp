#include "pipeline/analysis/figures.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <string>

#include "core/percentiles.hpp"

namespace weir::pipeline {
namespace {

Amount ratio(Amount part, Amount whole, double factor = 1) {
  return part && whole > 0.0 ? Amount{*part / *whole * factor} : std::nullopt;
}

void put(Fields& fields, std::string_view key, Amount number) {
  if (number && std::isfinite(*number)) fields[key] = *number;
}

void put_count(Fields& fields, std::string_view key, Amount count) {
  if (count) fields[key] = static_cast<std::int64_t>(std::min(*count, 9e18));
}

void put_percent(Fields& fields, std::string_view key, Amount part, Amount whole) {
  if (const Amount share = ratio(part, whole)) put(fields, key, 100 * std::clamp(*share, 0.0, 1.0));
}

/// Leaves out the percentiles that too few values make the same as the maximum.
void put_spread(Fields& fields, const std::string& prefix, const Distribution& distribution) {
  const Histogram& histogram = distribution.histogram;
  if (histogram.count() == 0) return;
  for (const NamedPercentile& percentile : reported_percentiles) {
    const auto count = static_cast<double>(histogram.count());
    if (percentile.percent > 99 && percentile.is_only_maximum(count)) continue;
    put(fields, prefix + std::string{percentile.name} + "_ns",
        static_cast<double>(histogram.percentile(percentile.percent)) * distribution.scale);
  }
  put(fields, prefix + "max_ns", static_cast<double>(histogram.max()) * distribution.scale);
}

void put_rates(Fields& fields, const Study& study, const Usage& used, double factor = 1) {
  const Delivery delivered = delivery(study.shape, used);
  put(fields, "items_per_second", ratio(delivered.items, used.seconds, factor));
  put(fields, "bytes_per_second", ratio(delivered.bytes, used.seconds, factor));
}

Amount total_cpu(const Usage& used) {
  Amount total;
  for (const StageUsage& stage : used.stages) {
    if (stage.cpu) total = total.value_or(0) + stage.cpu_with_waits();
  }
  return total;
}

void put_times(Fields& metrics, const Study& study, std::size_t index) {
  const StageUsage& whole = study.whole.stages[index];
  const StageUsage& steady = study.steady.stages[index];
  const double time = study.steady.seconds * std::max(study.graph.stages[index].workers, 1);
  put(metrics, "working_seconds", whole.working);
  put_percent(metrics, "working_percent", steady.working, time);
  if (steady.working && (steady.starved || steady.blocked)) {
    const double waits = steady.starved.value_or(0) + steady.blocked.value_or(0);
    put_percent(metrics, "idle_percent", time - *steady.working - waits, time);
  }
  if (const auto parts = nature(steady, steady.working.value_or(0));
      parts && (study.shape.nodes[index].active || steady.working > 0.01 * time)) {
    put(metrics, "on_cpu_percent", 100 * parts->on_cpu);
    if (steady.run_queue) put(metrics, "core_wait_percent", 100 * parts->core_wait);
    put(metrics, "off_cpu_percent", 100 * parts->off_cpu);
    if (steady.spinning > 0.0) put(metrics, "spinning_percent", 100 * parts->spinning);
  }
  put(metrics, "item_mean_ns", ratio(whole.working, whole.items, 1e9));
  const Recording& recording = study.recording;
  if (index < recording.recent_item_time.size()) {
    if (const auto recent = recording.recent_item_time[index]) {
      put(metrics, "item_recent_ns", recent->count() * 1e9);
    }
  }
}

/// Whether a stage's working time may be much more than its own work.
bool overbilled(const Study& study, std::size_t index) {
  return study.graph.stages[index].working_includes_blocked &&
         std::ranges::any_of(study.shape.nodes[index].outputs, [&](std::size_t output) {
           const ChannelUsage& used = study.whole.channels[output];
           const Amount share = fill_share(study.graph.channels[output], used.fill);
           return !share || *share > 0.5 || used.fill.full > 0.01 * used.fill.seen;
         });
}

}  // namespace

Metrics overall_figures(const Study& study, const Loads& steady) {
  const Recording& recording = study.recording;
  Fields plain{{"seconds", study.whole.seconds},
               {"steady_start_seconds", study.steady.start},
               {"steady_seconds", study.steady.seconds}};
  put_count(plain, "items", delivery(study.shape, study.whole).items);
  put(plain, "cpu_percent", ratio(total_cpu(study.steady), study.steady.seconds, 100));
  put(plain, "cores", recording.cores);
  if (recording.sampling_interval) {
    put(plain, "sampling_interval_ns", recording.sampling_interval->count() * 1e9);
  }
  plain["sample_count"] = recording.sample_count;

  Fields rates;
  put_rates(rates, study, study.steady);
  const double came_out = recording.media_stage ? steady.stages[*recording.media_stage].needed : 1;
  put(rates, "real_time_factor", ratio(study.steady.media_time, study.steady.seconds, came_out));
  Fields latencies;
  if (recording.latency && recording.latency->histogram.count() > 0) {
    put(latencies, "latency_mean_ns",
        recording.latency->histogram.mean() * recording.latency->scale);
    put_spread(latencies, "latency_", *recording.latency);
  }

  Metrics metrics;
  for (const auto& [key, value] : rates) metrics.set(key, value, Better::higher);
  for (const auto& [key, value] : latencies) metrics.set(key, value, Better::lower);
  for (const auto& [key, value] : plain) metrics.set(key, value);
  if (latencies.empty())
    metrics.set_absent("latency_p50_ns", "no item was followed from end to end");
  if (rates.empty())
    metrics.set_absent("items_per_second", "nothing was counted at the last stage");
  return metrics;
}

List stage_figures(const Study& study, const Loads& steady, const Forecast& forecast) {
  std::vector<std::size_t> ranks(study.graph.stages.size());
  for (std::size_t at = 0; at < forecast.ranking.size(); ++at) ranks[forecast.ranking[at]] = at + 1;
  const Amount all_cpu = total_cpu(study.steady);
  List stages;
  for (std::size_t index = 0; index < ranks.size(); ++index) {
    const StageInfo& info = study.graph.stages[index];
    const StageUsage& whole = study.whole.stages[index];
    const StageUsage& used = study.steady.stages[index];
    const int workers = std::max(info.workers, 1);
    Fields stage{{"name", study.shape.nodes[index].name}, {"workers", workers}};
    if (info.pool) stage["pool"] = study.graph.pools[*info.pool].name;
    if (ranks[index] > 0) stage["rank"] = ranks[index];

    Fields metrics;
    put_count(metrics, "items", whole.items);
    put(metrics, "items_per_second", ratio(used.items, study.steady.seconds));
    if (overbilled(study, index)) {
      put(metrics, "item_with_blocked_ns", ratio(whole.working, whole.items, 1e9));
    } else {
      put_times(metrics, study, index);
      const auto& all_times = study.recording.item_times;
      if (const auto* times = index < all_times.size() ? &all_times[index] : nullptr;
          times && *times) {
        stage["item_times"] = (*times)->sampled ? "sampled" : "all";
        put_spread(metrics, "item_", (*times)->distribution);
      }
    }
    put(metrics, "starved_seconds", whole.starved);
    put(metrics, "blocked_seconds", whole.blocked);
    put_percent(metrics, "starved_percent", used.starved, study.steady.seconds * workers);
    put_percent(metrics, "blocked_percent", used.blocked, study.steady.seconds * workers);
    if (whole.cpu) {
      put(metrics, "cpu_seconds", whole.cpu_with_waits());
      put(metrics, "item_cpu_ns", ratio(whole.all_cpu(), whole.items, 1e9));
      put(metrics, "cpu_percent", ratio(used.cpu_with_waits(), study.steady.seconds, 100));
      put_percent(metrics, "cpu_share_percent", used.cpu_with_waits(), all_cpu);
    }
    if (ranks[index] > 0) {
      const StageLoad& load = steady.stages[index];
      if (!load.untimed) put(metrics, "load_percent", 100 * load.load());
      if (!study.graph.channels.empty())
        put(metrics, "pressure_percent", ratio(load.pressure, 1, 100));
    }
    stage["metrics"] = std::move(metrics);
    stages.emplace_back(std::move(stage));
  }
  return stages;
}

List channel_figures(const Study& study) {
  const auto names = [&](const std::vector<std::size_t>& stages) {
    List list;
    for (const std::size_t stage : stages) list.emplace_back(study.shape.nodes[stage].name);
    return list;
  };
  List channels;
  for (std::size_t index = 0; index < study.graph.channels.size(); ++index) {
    const ChannelInfo& info = study.graph.channels[index];
    const ChannelUsage& whole = study.whole.channels[index];
    const ChannelUsage& steady = study.steady.channels[index];
    Fields channel{{"name", study.shape.channel_names[index]},
                   {"from", names(info.from)},
                   {"to", names(info.to)},
                   {"unit", info.unit == FillUnit::bytes ? "bytes" : "items"}};
    put_count(channel, "capacity", info.capacity);

    Fields metrics;
    if (const double seen = steady.fill.seen.count(); seen > 0) {
      put(metrics, "mean_fill", steady.fill.fill_seconds / seen);
      put(metrics, "peak_fill", steady.fill.peak);
      put_percent(metrics, "mean_fill_percent", steady.fill.fill_seconds / seen, info.capacity);
      if (info.capacity > 0.0 || steady.fill.full > Seconds{}) {
        put_percent(metrics, "full_percent", steady.fill.full.count(), seen);
      }
      put_percent(metrics, "empty_percent", steady.fill.empty.count(), seen);
    }
    put_count(metrics, "pushes", whole.pushes);
    put_count(metrics, "pops", whole.pops);
    put_count(metrics, "drops", whole.drops);
    put_count(metrics, "overflows", whole.overflows);
    put_count(metrics, "bytes", whole.bytes);
    put(metrics, "starved_seconds", whole.starved);
    put(metrics, "blocked_seconds", whole.blocked);
    put(metrics, "items_per_second", ratio(steady.pops, study.steady.seconds));
    put(metrics, "bytes_per_second", ratio(steady.bytes, study.steady.seconds));
    channel["metrics"] = std::move(metrics);
    channels.emplace_back(std::move(channel));
  }
  return channels;
}

List what_if_figures(const Study& study, const Forecast& forecast) {
  constexpr std::array changes{"faster_20_percent", "twice_as_fast", "another_worker",
                               "deeper_queue"};
  constexpr std::array limits{"stage", "cores", "input"};
  List list;
  for (const WhatIf& what_if : forecast.what_ifs) {
    Fields fields{{"change", changes.at(static_cast<std::size_t>(what_if.change))}};
    if (what_if.change == Change::deeper_queue) {
      fields["channel"] = study.shape.channel_names[what_if.subject];
      put_count(fields, "capacity", what_if.capacity);
    } else {
      fields["stage"] = study.shape.nodes[what_if.subject].name;
    }
    fields["gain_percent"] = std::round(what_if.gain * 1000) / 10 + 0.0;
    put_rates(fields, study, study.steady, 1 + what_if.gain);
    fields["next_limit"] = limits.at(static_cast<std::size_t>(what_if.next.limit));
    if (what_if.next.limit == Limit::stage) {
      fields["next_stage"] = study.shape.nodes[what_if.next.stage].name;
    }
    list.emplace_back(std::move(fields));
  }
  return list;
}

List timeline_figures(const Study& study, const std::vector<Slice>& slices) {
  const auto rounded_percent = [](Amount share) {
    return share ? Value{std::round(*share * 1000) / 10} : Value{};
  };
  List list;
  for (const Slice& slice : slices) {
    Fields fields{{"start_seconds", slice.used.start},
                  {"seconds", slice.used.seconds},
                  {"steady", slice.steady}};
    put_rates(fields, study, slice.used);
    fields["bottleneck"] =
        slice.bottleneck ? Value{study.shape.nodes[*slice.bottleneck].name} : Value{};
    List loads;
    for (std::size_t stage = 0; stage < slice.loads.stages.size(); ++stage) {
      const StageLoad& load = slice.loads.stages[stage];
      const bool known = study.shape.nodes[stage].active && (!load.untimed || load.pressure);
      loads.push_back(rounded_percent(known ? Amount{load.load()} : std::nullopt));
    }
    List fills;
    for (std::size_t channel = 0; channel < slice.used.channels.size(); ++channel) {
      fills.push_back(rounded_percent(
          fill_share(study.graph.channels[channel], slice.used.channels[channel].fill)));
    }
    fields["load_percent"] = std::move(loads);
    fields["fill_percent"] = std::move(fills);
    list.emplace_back(std::move(fields));
  }
  return list;
}

}  // namespace weir::pipeline
