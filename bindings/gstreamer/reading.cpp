// The counts of a pipeline's parts, in the form that the analysis takes.

#include <algorithm>

#include "element_graph.hpp"

namespace weir::gstreamer {
namespace {

using pipeline::ChannelInfo;
using pipeline::ChannelReading;
using pipeline::Graph;
using pipeline::Reading;

void read_stages(const ElementGraph::View& view, Graph& graph, Reading& reading) {
  std::map<std::string, std::vector<std::size_t>> by_driver;
  for (const auto& stage : view.stages) {
    const std::scoped_lock lock(stage->mutex);
    const ElementTimes& times = stage->times;
    graph.stages.push_back(
        {.name = stage->name, .live = stage->is_live || times.on_the_clock > Seconds{}});
    reading.stages.push_back({.items = stage->items,
                              .working = times.working,
                              .starved = times.starved,
                              .blocked = times.blocked,
                              .cpu = times.cpu,
                              .run_queue = times.run_queue,
                              .item_times = std::exchange(stage->latest_item_times, {})});
    if (stage->drives) {
      by_driver[stage->name].push_back(stage->index);
    } else if (!stage->driver.empty() && !stage->has_many_drivers) {
      by_driver[stage->driver].push_back(stage->index);
    }
  }
  for (const auto& [driver, stages] : by_driver) {
    if (stages.size() < 2) continue;
    for (const std::size_t stage : stages) graph.stages[stage].pool = graph.pools.size();
    graph.pools.push_back({"thread of " + driver});
  }
}

void read_channel(const ElementGraph::ChannelView& view, ChannelInfo& info,
                  ChannelReading& reading) {
  const TracedChannel& channel = *view.channel;
  if (view.from) info.from = {*view.from};
  if (view.to) info.to = {*view.to};
  info.capacity = 0;
  // In this order, no buffer but the one on its way out can be missed and taken for dropped.
  const bool has_ended = channel.has_ended;
  reading.pushes = channel.pushes;
  bool is_leaky = false;
  for (const auto& queue : view.queues) {
    info.name += (info.name.empty() ? "" : " ! ") + queue->name();
    const QueueElement::Level level = queue->level().value_or(QueueElement::Level{});
    info.capacity = info.capacity && level.capacity
                        ? std::optional{*info.capacity + *level.capacity}
                        : std::nullopt;
    reading.fill = reading.fill.value_or(0) + level.buffers;
    if (queue == view.queues.front()) {
      reading.full = level.is_full;
      reading.overflows = queue->overruns();
    }
    is_leaky |= level.is_leaky;
  }
  reading.pops = channel.pops;
  reading.bytes = channel.bytes;
  if (view.queues.empty()) return;
  const std::uint64_t kept = *reading.pops + static_cast<std::uint64_t>(reading.fill.value_or(0)) +
                             (has_ended ? 0 : view.queues.size());
  reading.drops = is_leaky && *reading.pushes > kept ? *reading.pushes - kept : 0;
}

/// What has reached the sinks or, if that has no time stamps, what has passed anywhere.
std::optional<Seconds> media_time(const ElementGraph::View& view) {
  GstClockTime at_sinks = 0;
  GstClockTime anywhere = 0;
  for (const ElementGraph::ChannelView& one : view.channels) {
    const GstClockTime media = one.channel->media;
    anywhere = std::max(anywhere, media);
    if (one.to && view.stages[*one.to]->is_sink) at_sinks = std::max(at_sinks, media);
  }
  if (anywhere == 0) return std::nullopt;
  return Seconds{static_cast<double>(at_sinks > 0 ? at_sinks : anywhere) * 1e-9};
}

}  // namespace

Reading read(const ElementGraph::View& view, Graph& graph) {
  Reading reading{.media_time = media_time(view)};
  graph = {};
  read_stages(view, graph, reading);
  for (const ElementGraph::ChannelView& channel : view.channels) {
    read_channel(channel, graph.channels.emplace_back(), reading.channels.emplace_back());
  }
  return reading;
}

}  // namespace weir::gstreamer
