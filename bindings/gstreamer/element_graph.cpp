#include "element_graph.hpp"

#include <gst/base/gstaggregator.h>
#include <gst/base/gstbasesrc.h>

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

}  // namespace weir::gstreamer
