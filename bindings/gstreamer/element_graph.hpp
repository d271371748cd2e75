/// The stages and channels of one pipeline, found as data first flows through them.
#pragma once

#include <map>

#include "parts.hpp"
#include "pipeline/recording.hpp"

namespace weir::gstreamer {

class ElementGraph {
 public:
  explicit ElementGraph(std::shared_ptr<const PlayState> state) : state_(std::move(state)) {}

  /// Sees through bins. Null if the pad is a bin's or leads nowhere, or past the limits of size.
  std::shared_ptr<const PadLink> link_of(GstPad* pad);

  struct ChannelView {
    std::shared_ptr<TracedChannel> channel;
    std::optional<std::size_t> from, to;
    std::vector<std::shared_ptr<QueueElement>> queues;
  };
  struct View {
    std::vector<std::shared_ptr<ElementStage>> stages;
    std::vector<ChannelView> channels;
    bool is_cut_short = false;
  };
  /// A copy, so that queues can be asked without holding up the streaming threads.
  View view();

 private:
  /// A new object may have the address of one that has gone.
  template <class Part>
  struct Entry {
    std::unique_ptr<WeakRef> object;
    std::shared_ptr<Part> part;
  };

  std::shared_ptr<ElementStage> stage_of(GstElement* element);
  std::shared_ptr<TracedChannel> channel_of(GstElement* queue, GstPad* pad,
                                            std::shared_ptr<TracedChannel> upstream);
  std::shared_ptr<TracedChannel> call_between(const ElementStage& from, const ElementStage& to);

  std::shared_ptr<const PlayState> state_;
  std::mutex mutex_;
  std::vector<std::shared_ptr<ElementStage>> stages_;
  std::vector<std::shared_ptr<TracedChannel>> channels_;
  std::map<void*, Entry<ElementStage>> stage_by_element_;
  std::map<void*, Entry<TracedChannel>> channel_by_queue_;
  std::map<std::pair<std::size_t, std::size_t>, std::shared_ptr<TracedChannel>> calls_;
  bool is_cut_short_ = false;
};

/// Replaces `graph`, and takes the latest item times out of the stages.
pipeline::Reading read(const ElementGraph::View& view, pipeline::Graph& graph);

}  // namespace weir::gstreamer
