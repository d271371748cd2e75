// The pictures of one pipeline run.

#include <algorithm>
#include <map>
#include <numeric>

#include <fmt/format.h>

#include "pipeline/kind/views.hpp"

namespace weir::pipeline {
namespace {

using namespace report;

constexpr std::size_t max_rows = 128;
/// A channel gives an edge from each of its writers to each of its readers.
constexpr std::size_t max_edges = 10'000;

std::optional<double> share_of(std::optional<double> percent) {
  return percent ? std::optional{std::clamp(*percent / 100, 0.0, 1.0)} : std::nullopt;
}

FlowChart graph_of(const Run& run) {
  const PipelineKind& keys = pipeline_kind();
  FlowChart chart{"Stages by load",
                  "The deeper a stage's colour, the nearer it is to its limit. A gauge shows how "
                  "full a channel was on average; a dotted line is a direct call."};
  std::map<std::string_view, std::size_t> index_of;
  for (const Node stage : keys.stages.of(run)) {
    const auto load = keys.stage.load.in(keys.stage.metrics.in(stage));
    const std::string_view name = keys.stage.name.in(stage);
    const bool blamed = !name.empty() && name == keys.blamed_in(run);
    std::string text = load ? format_whole_percent(*load) : "not ranked";
    if (const auto workers = keys.stage.workers.in(stage).value_or(1); workers > 1 && !blamed) {
      text += fmt::format(" of {} workers", workers);
    }
    index_of.emplace(name, chart.nodes.size());
    chart.nodes.push_back(
        {std::string{name}, share_of(load), blamed ? text + ", bottleneck" : text, blamed});
  }
  for (const Node channel : keys.channels.of(run)) {
    const auto fill = keys.channel.mean_fill_share.in(keys.channel.metrics.in(channel));
    std::string text{keys.channel.name.in(channel)};
    if (fill) text += fmt::format(": {} full on average", format_whole_percent(*fill));
    const std::vector<std::string> readers = keys.channel.to.in(channel);
    for (const std::string& from : keys.channel.from.in(channel)) {
      for (const std::string& to : readers) {
        if (chart.edges.size() == max_edges) return chart;
        if (!index_of.contains(from) || !index_of.contains(to)) continue;
        chart.edges.push_back({index_of[from], index_of[to],
                               channel[keys.channel.capacity].number() == 0.0, share_of(fill),
                               text});
      }
    }
  }
  return chart;
}

HeatMap time_axis(const std::vector<Node>& slices) {
  const TimeSliceKeys& keys = pipeline_kind().slice;
  HeatMap map;
  const double start = keys.start.in(slices.front()).value_or(0);
  double length = 0;
  for (const Node slice : slices) {
    const double seconds = std::max(keys.length.in(slice).value_or(0), 0.0);
    map.slices.push_back(
        {seconds, "from " + format(start + length, Unit::seconds), keys.steady.in(slice)});
    length += seconds;
  }
  for (HeatMap::Slice& slice : map.slices) slice.length = length > 0 ? slice.length / length : 1;
  for (const double part : {0.0, 0.25, 0.5, 0.75, 1.0}) {
    const double time = start + part * length;
    map.ticks.push_back(time == 0 ? "0" : format(time, Unit::seconds));
  }
  return map;
}

/// Keeps the rows with the highest shares, in their order.
void cut_to_size(HeatMap& map) {
  if (map.rows.size() <= max_rows) return;
  const auto weight = [](const HeatMap::Row& row) {
    return std::accumulate(row.shares.begin(), row.shares.end(), 0.0,
                           [](double sum, auto share) { return sum + share.value_or(0); });
  };
  std::vector<double> weights;
  std::ranges::transform(map.rows, std::back_inserter(weights), weight);
  std::ranges::sort(weights, std::greater{});
  map.caption += fmt::format(" These are the highest {} of {}.", max_rows, map.rows.size());
  std::erase_if(map.rows,
                [&](const HeatMap::Row& row) { return weight(row) < weights[max_rows - 1]; });
  map.rows.resize(max_rows);
}

void add_rows(HeatMap& map, const std::vector<Node>& slices, const std::vector<Node>& parts,
              const Field<List>& key) {
  for (std::size_t index = 0; index < parts.size(); ++index) {
    HeatMap::Row row{std::string{pipeline_kind().stage.name.in(parts[index])}};
    for (const Node slice : slices) {
      row.shares.push_back(share_of(percent_in(slice, key, index)));
      row.marks.push_back(!map.is_of_fill && !row.label.empty() &&
                          pipeline_kind().slice.bottleneck.in(slice) == row.label);
    }
    if (std::ranges::count(row.shares, std::optional<double>{}) < std::ssize(slices)) {
      map.rows.push_back(std::move(row));
    }
  }
  cut_to_size(map);
}

void add_throughput(Section& section, const std::vector<Node>& slices) {
  const TimeSliceKeys& keys = pipeline_kind().slice;
  const bool has_items = std::ranges::any_of(
      slices, [&](Node slice) { return slice[keys.items_per_second].exists(); });
  LineChart::Series series{"Throughput"};
  for (const Node slice : slices) {
    const auto rate = (has_items ? keys.items_per_second : keys.bytes_per_second).in(slice);
    const double middle = keys.start.in(slice).value_or(0) + keys.length.in(slice).value_or(0) / 2;
    if (rate) series.points.push_back({middle, *rate, {}, throughput_of(slice)});
  }
  if (series.points.size() < 2) return;
  section.line_charts.push_back(
      {.title = "Throughput over time",
       .x = {"Time", Unit::seconds},
       .y = {has_items ? "Items a second" : "Bytes a second", has_items ? Unit::plain : Unit::size},
       .series = {std::move(series)}});
}

}  // namespace

void add_charts(Section& section, const Run& run) {
  const PipelineKind& keys = pipeline_kind();
  if (FlowChart graph = graph_of(run); !graph.nodes.empty()) {
    section.flow_charts.push_back(std::move(graph));
  }
  const std::vector<Node> slices = keys.timeline.of(run);
  if (slices.size() < 2 || slices.size() > max_rows) return;
  HeatMap loads = time_axis(slices);
  HeatMap fills = loads;
  loads.title = "Load over time";
  loads.caption = "A dot marks the bottleneck of each slice of time.";
  add_rows(loads, slices, keys.stages.of(run), keys.slice.loads);
  fills.title = "Channels over time";
  fills.caption = "The deeper the colour, the fuller the channel.";
  fills.is_of_fill = true;
  add_rows(fills, slices, keys.channels.of(run), keys.slice.fills);
  for (HeatMap* map : {&loads, &fills}) {
    if (!map->rows.empty()) section.heat_maps.push_back(std::move(*map));
  }
  add_throughput(section, slices);
}

}  // namespace weir::pipeline
