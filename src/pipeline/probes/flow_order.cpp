#include "pipeline/probes/flow_order.hpp"

#include <algorithm>
#include <numeric>

namespace weir::probes {
namespace {

using Indices = std::vector<std::size_t>;

Indices flow_order(const pipeline::Graph& graph) {
  std::vector<Indices> consumers(graph.stages.size());
  Indices feeders_left(graph.stages.size());
  for (const pipeline::ChannelInfo& channel : graph.channels) {
    for (const std::size_t from : channel.from) {
      for (const std::size_t to : channel.to) {
        if (to == from) continue;
        consumers[from].push_back(to);
        ++feeders_left[to];
      }
    }
  }
  Indices order(graph.stages.size());
  std::iota(order.begin(), order.end(), 0);
  for (auto next = order.begin(); next != order.end(); ++next) {
    const auto ready =
        std::find_if(next, order.end(), [&](std::size_t at) { return feeders_left[at] == 0; });
    if (ready != order.end()) std::rotate(next, ready, ready + 1);
    for (const std::size_t consumer : consumers[*next]) --feeders_left[consumer];
  }
  return order;
}

template <class T>
void reorder(std::vector<T>& by_stage, const Indices& order) {
  std::vector<T> sorted;
  sorted.reserve(order.size());
  for (const std::size_t stage : order) sorted.push_back(std::move(by_stage[stage]));
  by_stage = std::move(sorted);
}

}  // namespace

void sort_by_flow(pipeline::Recording& recording) {
  const Indices order = flow_order(recording.graph);
  reorder(recording.graph.stages, order);
  reorder(recording.start.stages, order);
  for (pipeline::Window& window : recording.windows) reorder(window.end.stages, order);
  reorder(recording.recent_item_time, order);
  reorder(recording.item_times, order);

  Indices places(order.size());
  for (std::size_t place = 0; place < order.size(); ++place) places[order[place]] = place;
  for (pipeline::ChannelInfo& channel : recording.graph.channels) {
    for (std::size_t& stage : channel.from) stage = places[stage];
    for (std::size_t& stage : channel.to) stage = places[stage];
  }
  if (recording.media_stage) recording.media_stage = places[*recording.media_stage];
}

}  // namespace weir::probes
