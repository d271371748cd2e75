#include "pipeline/kind/charts.hpp"

#include <algorithm>
#include <map>
#include <numeric>

#include <fmt/core.h>

#include "pipeline/kind/parts.hpp"
#include "report/lookup.hpp"

namespace weir::report {
namespace {

using Parts = std::vector<const Fields*>;

constexpr std::size_t max_rows = 128;
/// A channel gives an edge from each of its writers to each of its readers.
constexpr std::size_t max_edges = 10'000;

std::optional<double> share_of(std::optional<double> percent) {
  return percent ? std::optional{std::clamp(*percent / 100, 0.0, 1.0)} : std::nullopt;
}

FlowChart graph_of(const Run& run) {
  FlowChart chart{"Stages by load",
                  "The deeper a stage's colour, the nearer it is to its limit. A gauge shows how "
                  "full a channel was on average; a dotted line is a direct call."};
  std::map<std::string_view, std::size_t> index_of;
  for (const Fields* stage : parts_of(run, "stages")) {
    const auto load = metric_of(*stage, "load_percent");
    const bool blamed = is_blamed(run, *stage);
    std::string text = load ? format_whole_percent(*load) : "not ranked";
    if (const double workers = number_at(*stage, "workers").value_or(1); workers > 1 && !blamed) {
      text += fmt::format(" of {:g} workers", workers);
    }
    index_of.emplace(text_at(*stage, "name"), chart.nodes.size());
    chart.nodes.push_back({std::string{text_at(*stage, "name")}, share_of(load),
                           blamed ? text + ", bottleneck" : text, blamed});
  }
  for (const Fields* channel : parts_of(run, "channels")) {
    const auto fill = metric_of(*channel, "mean_fill_percent");
    std::string text{text_at(*channel, "name")};
    if (fill) text += fmt::format(": {} full on average", format_whole_percent(*fill));
    const std::vector<std::string_view> readers = names_at(*channel, "to");
    for (const std::string_view from : names_at(*channel, "from")) {
      for (const std::string_view to : readers) {
        if (chart.edges.size() == max_edges) return chart;
        if (!index_of.contains(from) || !index_of.contains(to)) continue;
        chart.edges.push_back({index_of[from], index_of[to], number_at(*channel, "capacity") == 0.0,
                               share_of(fill), text});
      }
    }
  }
  return chart;
}

HeatMap time_axis(const Parts& slices) {
  HeatMap map;
  const double start = number_at(*slices.front(), "start_seconds").value_or(0);
  double length = 0;
  for (const Fields* slice : slices) {
    const double seconds = std::max(number_at(*slice, "seconds").value_or(0), 0.0);
    map.slices.push_back(
        {seconds, "from " + format(start + length, Unit::seconds), is_true(*slice, "steady")});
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

void add_rows(HeatMap& map, const Parts& slices, const Parts& parts, std::string_view key) {
  for (std::size_t index = 0; index < parts.size(); ++index) {
    HeatMap::Row row{std::string{text_at(*parts[index], "name")}};
    for (const Fields* slice : slices) {
      row.shares.push_back(share_of(percent_in(*slice, key, index)));
      row.marks.push_back(!map.is_of_fill && !row.label.empty() &&
                          text_at(*slice, "bottleneck") == row.label);
    }
    if (std::ranges::count(row.shares, std::optional<double>{}) < std::ssize(slices)) {
      map.rows.push_back(std::move(row));
    }
  }
  cut_to_size(map);
}

void add_throughput(Section& section, const Parts& slices) {
  const bool has_items = std::ranges::any_of(
      slices, [](const Fields* slice) { return slice->find("items_per_second") != nullptr; });
  LineChart::Series series{"Throughput"};
  for (const Fields* slice : slices) {
    const auto rate = number_at(*slice, has_items ? "items_per_second" : "bytes_per_second");
    const double middle = number_at(*slice, "start_seconds").value_or(0) +
                          number_at(*slice, "seconds").value_or(0) / 2;
    if (rate) series.points.push_back({middle, *rate, {}, throughput_of(*slice)});
  }
  if (series.points.size() < 2) return;
  section.line_charts.push_back(
      {.title = "Throughput over time",
       .x = {"Time", Unit::seconds},
       .y = {has_items ? "Items a second" : "Bytes a second", has_items ? Unit::plain : Unit::size},
       .series = {std::move(series)}});
}

}  // namespace

void add_pipeline_charts(Section& section, const Run& run) {
  if (FlowChart graph = graph_of(run); !graph.nodes.empty()) {
    section.flow_charts.push_back(std::move(graph));
  }
  Parts slices = parts_of(run, "timeline");
  if (slices.size() < 2 || slices.size() > max_rows) return;
  HeatMap loads = time_axis(slices);
  HeatMap fills = loads;
  loads.title = "Load over time";
  loads.caption = "A dot marks the bottleneck of each slice of time.";
  add_rows(loads, slices, parts_of(run, "stages"), "load_percent");
  fills.title = "Channels over time";
  fills.caption = "The deeper the colour, the fuller the channel.";
  fills.is_of_fill = true;
  add_rows(fills, slices, parts_of(run, "channels"), "fill_percent");
  for (HeatMap* map : {&loads, &fills}) {
    if (!map->rows.empty()) section.heat_maps.push_back(std::move(*map));
  }
  add_throughput(section, slices);
}

}  // namespace weir::report
