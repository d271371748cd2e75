/// The stages and channels of one pipeline, found as data first flows through them.
#pragma once

#include <map>

#include "parts.hpp"

namespace weir::gstreamer {

class Topology {
 public:
  explicit Topology(std::shared_ptr<const Course> course) : course_(std::move(course)) {}

  /// Sees through bins. Null if the pad is a bin's or leads nowhere, or past the limits of size.
  std::shared_ptr<const Link> link_of(GstPad* pad);

  struct ChannelView {
    std::shared_ptr<Channel> channel;
    std::optional<std::size_t> from, to;
    std::vector<std::shared_ptr<Queue>> queues;
  };
  struct View {
    std::vector<std::shared_ptr<Stage>> stages;
    std::vector<ChannelView> channels;
    bool is_cut_short = false;
  };
  /// A copy, so that queues can be asked without holding up the streaming threads.
  View view();

 private:
  /// A new object may have the address of one that has gone.
  template <class Part>
  struct Entry {
    std::unique_ptr<Weak> object;
    std::shared_ptr<Part> part;
  };

  std::shared_ptr<Stage> stage_of(GstElement* element);
  std::shared_ptr<Channel> channel_of(GstElement* queue, GstPad* pad,
                                      std::shared_ptr<Channel> upstream);
  std::shared_ptr<Channel> call_between(const Stage& from, const Stage& to);

  std::shared_ptr<const Course> course_;
  std::mutex mutex_;
  std::vector<std::shared_ptr<Stage>> stages_;
  std::vector<std::shared_ptr<Channel>> channels_;
  std::map<void*, Entry<Stage>> stage_by_element_;
  std::map<void*, Entry<Channel>> channel_by_queue_;
  std::map<std::pair<std::size_t, std::size_t>, std::shared_ptr<Channel>> calls_;
  bool is_cut_short_ = false;
};

}  // namespace weir::gstreamer
