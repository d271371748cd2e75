/// The shape of the part of a pipeline that carried something.
#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "pipeline/analysis/usage.hpp"

namespace weir::pipeline {

struct StageNode {
  /// No two are the same.
  std::string name;
  /// It saw an item. The rest is set only if so.
  bool active = false;
  /// The channels that carried something, less those that close a cycle.
  std::vector<std::size_t> inputs;
  std::vector<std::size_t> outputs;
  /// No other stage feeds it; it feeds no other stage.
  bool source = false;
  bool sink = false;
  /// It takes from a channel that closes a cycle, such as a list of free buffers.
  bool fed_back = false;
  /// Stages joined by channels that lose nothing move in step, and have the same group.
  std::size_t group = 0;
};

struct Topology {
  /// By stage.
  std::vector<StageNode> nodes;
  /// The active stages, each after those that feed it.
  std::vector<std::size_t> order;
  /// The stages whose output is the pipeline's.
  std::vector<std::size_t> sinks;
  /// The channels whose bytes are the pipeline's.
  std::vector<std::size_t> last_channels;
  /// The channels that close a cycle.
  std::vector<std::size_t> ways_back;
  std::vector<std::string> channel_names;

  [[nodiscard]] std::vector<std::string> names_of(const std::vector<std::size_t>& stages) const {
    std::vector<std::string> names;
    for (const std::size_t stage : stages) names.push_back(nodes[stage].name);
    return names;
  }
  [[nodiscard]] bool any_active(const std::vector<std::size_t>& stages) const {
    return std::ranges::any_of(stages, [&](std::size_t stage) { return nodes[stage].active; });
  }
  [[nodiscard]] Value name_or_null(std::optional<std::size_t> stage) const {
    return stage ? Value{nodes[*stage].name} : Value{};
  }
};

Topology topology(const Graph& graph, const PipelineUsage& whole);

/// How much a stage handled: its items, or else the bytes it took, or else those it gave.
double volume(const Topology& topology, const PipelineUsage& used, std::size_t stage);

/// What the sinks finished.
struct Delivery {
  Amount items;
  Amount bytes;
};
Delivery delivery(const Topology& topology, const PipelineUsage& used);

}  // namespace weir::pipeline
