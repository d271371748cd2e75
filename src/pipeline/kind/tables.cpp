// The figures of one pipeline run as text: its tables, and the line that sums it up.

#include <algorithm>
#include <cmath>
#include <functional>

#include <fmt/format.h>

#include "pipeline/kind/views.hpp"
#include "report/model/tables.hpp"

namespace weir::pipeline {
namespace {

using namespace report;

/// A smaller gain, in percent, is not listed; nor is a smaller share of drops in a headline.
constexpr double least_gain_listed = 1;
constexpr double least_drops_shown = 1;

struct PartColumn {
  std::string name;
  std::function<std::string(Node)> text;
  Table::Content content = Table::Content::figure;
  /// The column is left out if no row says more than this.
  std::string_view dull;
};

/// The first column names the row.
Table table_of(std::string title, const std::vector<Node>& parts,
               const std::vector<PartColumn>& columns) {
  const PartColumn& first = columns.front();
  Table table{.title = std::move(title), .columns = {{first.name, first.content}}};
  for (const Node part : parts) table.rows.push_back({{{first.text(part)}}});
  for (const PartColumn& column : std::span{columns}.subspan(1)) {
    const auto cell = [&](std::size_t row) { return Cell{column.text(parts[row])}; };
    add_column(table, {column.name, column.content}, cell, column.dull);
  }
  if (table.columns.size() == 1) table.rows.clear();
  return table;
}

PartColumn unless_all(std::string_view dull, PartColumn column) {
  column.dull = dull;
  return column;
}

PartColumn words(std::string heading, const Field<std::string>& key) {
  return {std::move(heading), [&key](Node part) { return std::string{key.in(part)}; },
          Table::Content::text};
}

Node metrics_in(Node part) { return pipeline_kind().stage.metrics.in(part); }

/// Shares are shown as whole percentages, and figures with no unit as counts.
PartColumn figure(std::string heading, const MetricKey& key) {
  return {std::move(heading), [&key](Node part) -> std::string {
            const auto value = key.in(metrics_in(part));
            if (!value) return "";
            if (key.unit == Unit::percent) return format_whole_percent(*value);
            return format(*value, key.unit == Unit::plain ? Unit::count : key.unit);
          }};
}

std::string in_unit_of(Node channel, std::optional<double> value) {
  if (!value) return "";
  if (pipeline_kind().channel.unit.in(channel) != FillUnit::bytes) {
    return *value < 100 ? fmt::format("{:g}", std::round(*value * 10) / 10)
                        : format(std::round(*value), Unit::count);
  }
  const double step = *value >= 10 << 20 ? 1 << 20 : *value >= 1024 ? 1024 : 1;
  return format(std::round(*value / step) * step, Unit::size);
}

std::string change_of(Node what_if, const std::vector<Node>& channels) {
  const PipelineKind& kind = pipeline_kind();
  const WhatIfKeys& keys = kind.what_if;
  const std::optional<Change> change = keys.change.in(what_if);
  if (!change) return std::string{what_if[keys.change].string()};
  if (change == Change::faster_20_percent) return "were 20% faster";
  if (change == Change::twice_as_fast) return "were twice as fast";
  if (change == Change::another_worker) return "had another worker";
  if (change == Change::own_core) return "had a core to itself";
  if (change == Change::unshared_lock) return "were not shared";
  const auto capacity = what_if[keys.capacity].number();
  if (!capacity) return "were deeper";
  const auto channel = std::ranges::find(channels, keys.channel.in(what_if),
                                         [&](Node one) { return kind.channel.name.in(one); });
  return (change == Change::more_tokens ? "were " : "held ") +
         in_unit_of(channel == channels.end() ? Node{} : *channel, capacity);
}

std::string next_limit_of(Node what_if) {
  const WhatIfKeys& keys = pipeline_kind().what_if;
  const Resource limit = keys.next_limit.in(what_if).value_or(Resource::stage);
  if (limit == Resource::stage) return std::string{keys.next_stage.in(what_if)};
  return fmt::format("the {}", keys.next_limit.word(limit));
}

}  // namespace

std::string throughput_of(Node figures) {
  const RateKeys& keys = pipeline_kind().rate;
  if (const auto items = keys.items.in(figures)) return format_rate(*items, "items");
  const auto bytes = keys.bytes.in(figures);
  return bytes ? format_rate(*bytes, "B") : "";
}

std::string drops_of(const Run& run) {
  const ChannelKeys& keys = pipeline_kind().channel;
  const std::vector<Node> channels = pipeline_kind().channels.of(run);
  const auto dropped = [&](Node one) { return keys.dropped.in(metrics_in(one)).value_or(0); };
  const auto worst = std::ranges::max_element(channels, {}, dropped);
  if (worst == channels.end() || dropped(*worst) < least_drops_shown) return "";
  const std::vector<std::string> readers = keys.to.in(*worst);
  return fmt::format("{} \"{}\" drops {} of its items",
                     readers.empty() ? "the channel" : "the branch to",
                     readers.empty() ? keys.name.in(*worst) : readers.front(),
                     format_whole_percent(dropped(*worst)));
}

std::string headline_figures(const Run& run) {
  const PipelineKind& keys = pipeline_kind();
  std::vector<std::string> figures{throughput_of(run.metrics.values())};
  if (const auto factor = keys.real_time_factor.of(run)) {
    figures.push_back(fmt::format("{:.{}f}× real time", *factor, *factor < 10 ? 2 : 0));
  }
  if (const std::string drops = drops_of(run); !drops.empty()) figures.push_back("but " + drops);
  if (const auto median = keys.latency.p50.of(run)) {
    figures.push_back("latency " + format(*median, Unit::nanoseconds));
    if (const auto tail = keys.latency.p99.of(run)) {
      figures.back() += fmt::format(" (p99 {})", format(*tail, Unit::nanoseconds));
    }
  }
  if (const auto cpu = keys.cpu.of(run)) {
    const auto cores = keys.cores.of(run);
    figures.push_back(cores ? fmt::format("{:.2f} of {:g} core{} busy", *cpu / 100, *cores,
                                          *cores == 1 ? "" : "s")
                            : fmt::format("{:.2f} cores busy", *cpu / 100));
  }
  if (const auto seconds = keys.length.of(run)) {
    figures.push_back("over " + format(*seconds, Unit::seconds));
  }
  return join_known(figures);
}

Table stage_table(const Run& run) {
  const StageKeys& keys = pipeline_kind().stage;
  const auto workers = [&](Node stage) { return stage[keys.workers].text(); };
  return table_of("Stages", pipeline_kind().stages.of(run),
                  {words("Stage", keys.name), figure("Load", keys.load),
                   unless_all("1", {"Workers", workers}), figure("Working", keys.working),
                   figure("Starved", keys.starved), figure("Blocked", keys.blocked),
                   unless_all("0%", figure("Idle", keys.idle)), figure("Pressure", keys.pressure)});
}

Table work_table(const Run& run) {
  const StageKeys& keys = pipeline_kind().stage;
  return table_of(
      "Working time", pipeline_kind().stages.of(run),
      {words("Stage", keys.name), figure("On CPU", keys.on_cpu),
       figure("Core wait", keys.core_wait), figure("Off CPU", keys.off_cpu),
       unless_all("0%", figure("Spinning", keys.spinning)), figure("Lock wait", keys.lock_wait),
       figure("Lock held", keys.lock_held), figure("CPU time", keys.cpu_time),
       figure("Of all CPU", keys.cpu_share), words("Runs on", keys.pool)});
}

Table function_table(const Run& run) {
  const StageKeys& keys = pipeline_kind().stage;
  std::vector<Node> stages = pipeline_kind().stages.of(run);
  std::ranges::stable_sort(stages, {}, [&](Node stage) { return keys.rank.in(stage); });
  Table table{.title = "Busiest functions",
              .columns = {{"Stage", Table::Content::text},
                          {"Function", Table::Content::text},
                          {"Of its CPU time", Table::Content::figure}}};
  for (const Node stage : stages) {
    for (const Node function : keys.functions.in(stage)) {
      const auto share = keys.function.share.in(function);
      table.rows.push_back({{{std::string{keys.name.in(stage)}},
                             {std::string{keys.function.name.in(function)}},
                             {share ? format_whole_percent(*share) : ""}}});
    }
  }
  return table;
}

Table item_table(const Run& run) {
  const StageKeys& keys = pipeline_kind().stage;
  const std::vector<Node> stages = pipeline_kind().stages.of(run);
  const PartColumn rate{"Rate", [](Node stage) { return throughput_of(metrics_in(stage)); }};
  Table table = table_of(
      "Time for an item", stages,
      {words("Stage", keys.name), figure("Items", keys.items), rate, figure("Mean", keys.item.mean),
       figure("With blocks", keys.item_with_blocked), figure("Recent", keys.item_recent),
       figure("p50", keys.item.p50), figure("p99", keys.item.p99), figure("Max", keys.item.max)});
  for (std::size_t index = 0; index < table.rows.size(); ++index) {
    if (keys.item_times.in(stages[index]) == ItemsTimed::sampled)
      table.rows[index].mark = "sampled";
  }
  return table;
}

Table channel_table(const Run& run) {
  const ChannelKeys& keys = pipeline_kind().channel;
  std::vector<Node> channels = pipeline_kind().channels.of(run);
  std::erase_if(channels, [&](Node one) { return one[keys.capacity].number() == 0.0; });
  const PartColumn capacity{"Capacity",
                            [&](Node one) { return in_unit_of(one, one[keys.capacity].number()); }};
  const auto fill = [](const char* heading, const MetricKey& key) {
    return PartColumn{heading,
                      [&key](Node one) { return in_unit_of(one, key.in(metrics_in(one))); }};
  };
  const PartColumn data{"Data", [&](Node one) {
                          const auto bytes = keys.rate.bytes.in(metrics_in(one));
                          return bytes ? format_rate(*bytes, "B") : "";
                        }};
  return table_of("Channels", channels,
                  {words("Channel", keys.name), capacity, fill("Mean", keys.mean_fill),
                   fill("Peak", keys.peak_fill), figure("Full", keys.full),
                   figure("Empty", keys.empty), figure("Pushes", keys.pushes),
                   figure("Pops", keys.pops), unless_all("0", figure("Drops", keys.drops)),
                   unless_all("0", figure("Overflows", keys.overflows)), data});
}

Table what_if_table(const Run& run) {
  const WhatIfKeys& keys = pipeline_kind().what_if;
  std::vector<Node> changes = pipeline_kind().what_ifs.of(run);
  const auto gain = [&](Node one) { return keys.gain.in(one).value_or(0); };
  std::ranges::stable_sort(changes, std::greater{}, gain);
  std::erase_if(changes, [&](Node one) { return gain(one) < least_gain_listed; });
  const auto subject = [&](Node one) {
    for (const auto* key : {&keys.channel, &keys.lock, &keys.stage}) {
      if (one[*key].exists()) return std::string{key->in(one)};
    }
    return std::string{"the tokens"};
  };
  const std::vector<Node> channels = pipeline_kind().channels.of(run);
  return table_of(
      "What if", changes,
      {{"If", subject, Table::Content::text},
       {"Change", [&](Node one) { return change_of(one, channels); }, Table::Content::text},
       {"Gain", [&](Node one) { return fmt::format("+{:.0f}%", gain(one)); }},
       {"Throughput", throughput_of},
       {"Next limit", next_limit_of, Table::Content::text}});
}

Table bottleneck_table(const Run& run) {
  const PipelineKind& keys = pipeline_kind();
  std::vector<Node> slices = keys.timeline.of(run);
  std::erase_if(slices, [&](Node slice) { return !keys.slice.steady.in(slice); });
  const auto name = [&](Node slice) { return keys.slice.bottleneck.in(slice); };
  slices.erase(std::ranges::unique(slices, {}, name).begin(), slices.end());
  if (slices.size() < 2 || !keys.verdict_keys.moved.in(keys.verdict.of(run))) slices.clear();
  const auto start = [&](Node slice) {
    const double seconds = keys.slice.start.in(slice).value_or(0);
    return seconds == 0 ? "the start" : format(seconds, Unit::seconds);
  };
  return table_of(
      "Over time", slices,
      {{"From", start, Table::Content::text}, words("Bottleneck", keys.slice.bottleneck)});
}

}  // namespace weir::pipeline
