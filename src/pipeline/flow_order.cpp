// Threads name their stages in whatever order they start; a report lists them as items flow.

#include <algorithm>
#include <numeric>

#include "pipeline/recording.hpp"

namespace weir::pipeline {
namespace {

using StageOrder = std::vector<std::size_t>;

StageOrder flow_order(const Graph& graph) {
  std::vector<StageOrder> consumers(graph.stages.size());
  StageOrder feeders_left(graph.stages.size());
  for (const ChannelInfo& channel : graph.channels) {
    for (const std::size_t from : channel.from) {
      for (const std::size_t to : channel.to) {
        if (to == from) continue;
        consumers[from].push_back(to);
        ++feeders_left[to];
      }
    }
  }
  StageOrder order(graph.stages.size());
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
void reorder(std::vector<T>& by_stage, const StageOrder& order) {
  std::vector<T> sorted;
  sorted.reserve(order.size());
  for (const std::size_t stage : order) sorted.push_back(std::move(by_stage[stage]));
  by_stage = std::move(sorted);
}

}  // namespace

void sort_by_flow(Recording& recording) {
  const StageOrder order = flow_order(recording.graph);
  reorder(recording.graph.stages, order);
  reorder(recording.start.stages, order);
  for (Window& window : recording.windows) reorder(window.end.stages, order);
  reorder(recording.item_times, order);

  StageOrder places(order.size());
  for (std::size_t place = 0; place < order.size(); ++place) places[order[place]] = place;
  for (ChannelInfo& channel : recording.graph.channels) {
    for (std::size_t& stage : channel.from) stage = places[stage];
    for (std::size_t& stage : channel.to) stage = places[stage];
  }
  if (recording.media_stage) recording.media_stage = places[*recording.media_stage];
}

}  // namespace weir::pipeline
