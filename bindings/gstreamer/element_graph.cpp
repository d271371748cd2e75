#include "element_graph.hpp"

#include <gst/base/gstaggregator.h>
#include <gst/base/gstbasesrc.h>

#include <algorithm>

namespace weir::gstreamer {
namespace {

ObjectPtr<GstPad> real_peer(GstPad* pad) {
  ObjectPtr<GstPad> peer{gst_pad_get_peer(pad)};
  while (peer && GST_IS_PROXY_PAD(peer.get())) {
    const ObjectPtr<GstProxyPad> inner{gst_proxy_pad_get_internal(GST_PROXY_PAD(peer.get()))};
    peer.reset(inner ? gst_pad_get_peer(GST_PAD(inner.get())) : nullptr);
  }
  return peer;
}

void read_stages(const ElementGraph::View& view, pipeline::Graph& graph,
                 pipeline::Reading& reading) {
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

void read_channel(const ElementGraph::ChannelView& view, pipeline::ChannelInfo& info,
                  pipeline::ChannelReading& reading) {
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

std::shared_ptr<ElementStage> ElementGraph::stage_of(GstElement* element) {
  auto& [object, stage] = stage_by_element_[element];
  if (object && object->get()) return stage;
  object = std::make_unique<WeakRef>(element);
  stage = std::make_shared<ElementStage>();
  stage->state = state_;
  stage->index = stages_.size();
  stage->name = name_of(element);
  stage->is_sink = GST_OBJECT_FLAG_IS_SET(element, GST_ELEMENT_FLAG_SINK);
  stage->is_live = factory_of(element) == "appsrc" ||
                   (GST_IS_BASE_SRC(element) && gst_base_src_is_live(GST_BASE_SRC(element)) != 0);
  stage->drives = GST_IS_AGGREGATOR(element);
  stage->joins = stage->drives || element->numsinkpads > 1;
  return stages_.emplace_back(stage);
}

std::shared_ptr<TracedChannel> ElementGraph::channel_of(GstElement* queue, GstPad* pad,
                                                        std::shared_ptr<TracedChannel> upstream) {
  const ObjectPtr<GstObject> way = way_through(queue, pad);
  auto& [object, channel] = channel_by_queue_[way.get()];
  if (object && object->get()) return channel;
  object = std::make_unique<WeakRef>(way.get());
  channel =
      upstream ? std::move(upstream) : channels_.emplace_back(std::make_shared<TracedChannel>());
  channel->queues.push_back(std::make_shared<QueueElement>(queue, way.get()));
  return channel;
}

std::shared_ptr<TracedChannel> ElementGraph::call_between(const ElementStage& from,
                                                          const ElementStage& to) {
  std::shared_ptr<TracedChannel>& channel = calls_[{from.index, to.index}];
  if (!channel) channel = channels_.emplace_back(std::make_shared<TracedChannel>());
  return channel;
}

std::shared_ptr<const PadLink> ElementGraph::link_of(GstPad* pad) {
  const ObjectPtr<GstPad> peer = GST_IS_PROXY_PAD(pad) ? nullptr : real_peer(pad);
  if (!peer) return nullptr;
  auto link = std::make_shared<PadLink>();
  link->is_pull = GST_PAD_IS_SINK(pad);
  GstPad* const source = link->is_pull ? peer.get() : pad;
  GstPad* const sink = link->is_pull ? pad : peer.get();
  const ObjectPtr<GstElement> upstream{gst_pad_get_parent_element(source)};
  const ObjectPtr<GstElement> downstream{gst_pad_get_parent_element(sink)};
  if (!upstream || !downstream) return nullptr;

  const std::scoped_lock lock(mutex_);
  const auto is_known = [&](void* element) { return stage_by_element_.contains(element); };
  const std::size_t added =
      (is_known(upstream.get()) ? 0U : 1U) + (is_known(downstream.get()) ? 0U : 1U);
  if (stages_.size() + added > pipeline::max_stages ||
      channels_.size() + 2 > pipeline::max_channels) {
    is_cut_short_ = true;
    return nullptr;
  }
  const auto from = is_queue(upstream.get()) ? nullptr : stage_of(upstream.get());
  const auto to = is_queue(downstream.get()) ? nullptr : stage_of(downstream.get());
  std::shared_ptr<TracedChannel> channel;
  if (!from) channel = channel_of(upstream.get(), source, nullptr);
  if (!to) channel = channel_of(downstream.get(), sink, channel);
  if (from && to) channel = call_between(*from, *to);
  if (from) {
    channel->from = from->index;
    link->entered = channel;
  }
  if (to) {
    channel->to = to->index;
    link->left = channel;
    if (!link->is_pull) to->is_fed = true;
  }
  link->caller = link->is_pull ? to : from;
  link->callee = link->is_pull ? from : to;
  link->driver = link->caller ? link->caller->name : name_of(upstream.get());
  if (factory_of(upstream.get()) == "multiqueue") link->driver += ':' + name_of(source);
  if (to && !link->is_pull && number_of(downstream.get(), "sync") != 0) {
    link->syncing = std::make_unique<WeakRef>(downstream.get());
  }
  return link;
}

ElementGraph::View ElementGraph::view() {
  const std::scoped_lock lock(mutex_);
  View view{.stages = stages_, .is_cut_short = is_cut_short_};
  for (const auto& channel : channels_) {
    view.channels.push_back({channel, channel->from, channel->to, channel->queues});
  }
  return view;
}

pipeline::Reading read(const ElementGraph::View& view, pipeline::Graph& graph) {
  pipeline::Reading reading{.media_time = media_time(view)};
  graph = {};
  read_stages(view, graph, reading);
  for (const ElementGraph::ChannelView& channel : view.channels) {
    read_channel(channel, graph.channels.emplace_back(), reading.channels.emplace_back());
  }
  return reading;
}

}  // namespace weir::gstreamer
