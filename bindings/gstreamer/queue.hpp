/// One way through a queue, a queue2 or a multiqueue. These are channels, and not stages.
#pragma once

#include <atomic>
#include <optional>

#include "owned.hpp"

namespace weir::gstreamer {

bool is_queue(GstElement* element);

/// The object that stands for the way through that `pad` is on: a multiqueue has many.
ObjectPtr<GstObject> way_through(GstElement* queue, GstPad* pad);

class QueueElement {
 public:
  QueueElement(GstElement* element, GstObject* way);

  struct Level {
    double buffers = 0;
    /// In buffers of the size now queued, for the first of its limits; absent if it has none.
    std::optional<double> capacity;
    bool is_full = false;
    bool is_leaky = false;
  };
  /// Nothing once the element has gone. It takes the queue's lock.
  std::optional<Level> level();

  [[nodiscard]] const std::string& name() const { return name_; }
  /// Absent unless the element signals them.
  [[nodiscard]] std::optional<std::uint64_t> overruns() const;

 private:
  WeakRef element_;
  WeakRef way_;
  std::string name_;
  /// Shared with the element's signal, which may outlive this.
  std::shared_ptr<std::atomic<std::uint64_t>> overruns_;
  std::optional<double> capacity_;
  bool has_been_full_ = false;
};

}  // namespace weir::gstreamer
