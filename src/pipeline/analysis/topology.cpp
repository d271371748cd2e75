#include "pipeline/analysis/topology.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/format.h>

#include "core/namesakes.hpp"

namespace weir::pipeline {
namespace {

using Indices = std::vector<std::size_t>;

/// A stage with no counts and no channels took part if it used this share of a core.
constexpr double least_active_cpu = 0.1;

std::string end_name(const Indices& stages, const Topology& shape) {
  constexpr std::size_t most_named = 3;
  if (stages.empty()) return "outside";
  if (stages.size() <= most_named) return join_known(shape.names_of(stages));
  return fmt::format("{} and {} more", shape.nodes[stages.front()].name, stages.size() - 1);
}

/// With no counts at all, it may have.
bool carried(const ChannelUsage& channel) {
  const auto counts = {channel.pushes, channel.pops, channel.bytes, channel.drops};
  return (!channel.pushes && !channel.pops && !channel.bytes) || channel.fill.peak > 0 ||
         std::ranges::any_of(counts, [](Amount count) { return count > 0.0; });
}

bool saw_items(const Graph& graph, const PipelineUsage& whole, const StageNode& node,
               std::size_t index) {
  const StageUsage& stage = whole.stages[index];
  if (stage.items) {
    // It may still be working on its first.
    return *stage.items > 0 ||
           (stage.working > 0.0 && std::ranges::any_of(node.inputs, [&](std::size_t input) {
              return graph.channels[input].to.size() == 1 && whole.channels[input].pops > 0.0;
            }));
  }
  if (graph.stages[index].is_step && stage.working > 0.0) return true;
  return !node.inputs.empty() || !node.outputs.empty() ||
         stage.all_cpu() > least_active_cpu * whole.seconds;
}

/// Finds the order by a depth-first walk from the sources, and takes out what leads back.
class Walk {
 public:
  Walk(const Graph& graph, Topology& shape)
      : graph_(graph),
        shape_(shape),
        marks_(shape.nodes.size(), Mark::unseen),
        followed_(graph.channels.size()) {}

  void from(std::size_t stage) {
    if (!shape_.nodes[stage].active || marks_[stage] != Mark::unseen) return;
    marks_[stage] = Mark::open;
    for (const std::size_t output : Indices{shape_.nodes[stage].outputs}) follow(output);
    marks_[stage] = Mark::closed;
    shape_.order.push_back(stage);
  }

 private:
  enum class Mark { unseen, open, closed };

  void follow(std::size_t channel) {
    const ChannelInfo& info = graph_.channels[channel];
    if (std::ranges::any_of(info.to, [&](std::size_t to) { return marks_[to] == Mark::open; })) {
      if (std::ranges::count(shape_.ways_back, channel) == 0) shape_.ways_back.push_back(channel);
      for (const std::size_t producer : info.from)
        std::erase(shape_.nodes[producer].outputs, channel);
      for (const std::size_t consumer : info.to) {
        std::erase(shape_.nodes[consumer].inputs, channel);
        shape_.nodes[consumer].fed_back = true;
      }
    } else if (!followed_[channel]) {
      followed_[channel] = true;
      for (const std::size_t consumer : info.to) from(consumer);
    }
  }

  const Graph& graph_;
  Topology& shape_;
  std::vector<Mark> marks_;
  std::vector<bool> followed_;
};

void find_groups(const Graph& graph, const PipelineUsage& whole, std::vector<StageNode>& nodes) {
  Indices leaders(nodes.size());
  std::iota(leaders.begin(), leaders.end(), 0);
  const auto leader = [&](std::size_t stage) {
    while (leaders[stage] != stage) stage = leaders[stage] = leaders[leaders[stage]];
    return stage;
  };
  for (std::size_t index = 0; index < graph.channels.size(); ++index) {
    const ChannelInfo& info = graph.channels[index];
    if (info.to.empty() || !carried(whole.channels[index])) continue;
    for (const std::size_t stage : info.to) leaders[leader(stage)] = leader(info.to.front());
    if (whole.channels[index].drops > 0.0) continue;
    for (const std::size_t stage : info.from) leaders[leader(stage)] = leader(info.to.front());
  }
  for (std::size_t stage = 0; stage < nodes.size(); ++stage) nodes[stage].group = leader(stage);
}

Amount bytes_through(const PipelineUsage& used, const Indices& channels) {
  Amount total;
  for (const std::size_t channel : channels) {
    if (const Amount bytes = used.channels[channel].bytes) total = total.value_or(0) + *bytes;
  }
  return total;
}

Indices channels_of_sinks(const Topology& shape) {
  Indices all;
  for (const std::size_t sink : shape.sinks) {
    const StageNode& node = shape.nodes[sink];
    const Indices& channels = node.inputs.empty() ? node.outputs : node.inputs;
    all.insert(all.end(), channels.begin(), channels.end());
  }
  std::ranges::sort(all);
  all.erase(std::unique(all.begin(), all.end()), all.end());
  return all;
}

}  // namespace

Topology topology(const Graph& graph, const PipelineUsage& whole) {
  Topology shape;
  std::vector<StageNode>& nodes = shape.nodes;
  // A second "grep" becomes "grep #2".
  Namesakes stage_names;
  for (const StageInfo& stage : graph.stages)
    nodes.push_back({.name = stage_names.unique(stage.name)});
  Namesakes channel_names;
  for (std::size_t index = 0; index < graph.channels.size(); ++index) {
    const ChannelInfo& info = graph.channels[index];
    shape.channel_names.push_back(channel_names.unique(
        info.name.empty() ? end_name(info.from, shape) + " → " + end_name(info.to, shape)
                          : info.name));
    if (!carried(whole.channels[index])) continue;
    for (const std::size_t stage : info.from) nodes[stage].outputs.push_back(index);
    for (const std::size_t stage : info.to) nodes[stage].inputs.push_back(index);
  }
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    nodes[index].active = saw_items(graph, whole, nodes[index], index);
  }

  Walk walk{graph, shape};
  for (std::size_t index = 0; index < nodes.size(); ++index) {
    if (nodes[index].inputs.empty()) walk.from(index);
  }
  for (std::size_t index = 0; index < nodes.size(); ++index) walk.from(index);
  std::ranges::reverse(shape.order);

  const auto is_fed = [&](std::size_t input) {
    return shape.any_active(graph.channels[input].from);
  };
  const auto is_taken = [&](std::size_t out) { return shape.any_active(graph.channels[out].to); };
  for (const std::size_t stage : shape.order) {
    StageNode& node = nodes[stage];
    node.source = std::ranges::none_of(node.inputs, is_fed);
    node.sink = std::ranges::none_of(node.outputs, is_taken);
    if (node.sink && !node.source) shape.sinks.push_back(stage);
  }
  // With no channel between any two, stages are taken to be a chain in the order given.
  if (shape.sinks.empty() && !shape.order.empty()) shape.sinks = {std::ranges::max(shape.order)};
  shape.last_channels = graph.last_channels.value_or(channels_of_sinks(shape));
  find_groups(graph, whole, nodes);
  return shape;
}

double volume(const Topology& topology, const PipelineUsage& used, std::size_t stage) {
  const StageNode& node = topology.nodes[stage];
  if (const Amount items = used.stages[stage].items) return *items;
  if (const Amount bytes = bytes_through(used, node.inputs)) return *bytes;
  if (const Amount bytes = bytes_through(used, node.outputs)) return *bytes;
  double items = 0;
  for (const std::size_t input : node.inputs) items += used.channels[input].pops.value_or(0);
  for (const std::size_t output : node.outputs) items += used.channels[output].pushes.value_or(0);
  return items;
}

Delivery delivery(const Topology& topology, const PipelineUsage& used) {
  Delivery delivered{.bytes = bytes_through(used, topology.last_channels)};
  for (const std::size_t sink : topology.sinks) {
    if (const Amount items = used.stages[sink].items) {
      delivered.items = delivered.items.value_or(0) + *items;
    }
  }
  return delivered;
}

}  // namespace weir::pipeline
