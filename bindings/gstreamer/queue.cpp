#include "queue.hpp"

#include <algorithm>
#include <cmath>

namespace weir::gstreamer {
namespace {

using SharedCount = std::shared_ptr<std::atomic<std::uint64_t>>;

void count_overrun(GstElement* /*queue*/, SharedCount* counter) { ++**counter; }

}  // namespace

bool is_queue(GstElement* element) {
  const std::string_view factory = factory_of(element);
  return factory == "queue" || factory == "queue2" || factory == "multiqueue";
}

ObjectPtr<GstObject> way_through(GstElement* queue, GstPad* pad) {
  const std::string name = name_of(pad);
  if (const std::size_t number = name.find('_'); number != std::string::npos) {
    GstPad* way = gst_element_get_static_pad(queue, ("src" + name.substr(number)).c_str());
    if (way != nullptr) return ObjectPtr<GstObject>{GST_OBJECT(way)};
  }
  return ObjectPtr<GstObject>{GST_OBJECT(gst_object_ref(queue))};
}

QueueElement::QueueElement(GstElement* element, GstObject* way)
    : element_(element), way_(way), name_(name_of(element)) {
  if (way != GST_OBJECT(element)) name_ += ':' + name_of(way);
  if (factory_of(element) != "queue" || number_of(element, "silent") != 0) return;
  overruns_ = std::make_shared<SharedCount::element_type>();
  g_signal_connect_data(
      element, "overrun", G_CALLBACK(count_overrun), new SharedCount{overruns_},
      [](gpointer counter, GClosure*) { delete static_cast<SharedCount*>(counter); },
      GConnectFlags{});
}

std::optional<std::uint64_t> QueueElement::overruns() const {
  return overruns_ ? std::optional{overruns_->load()} : std::nullopt;
}

std::optional<QueueElement::Level> QueueElement::level() {
  const ObjectPtr<GstObject> element = element_.get();
  const ObjectPtr<GstObject> way = way_.get();
  if (!element || !way) return std::nullopt;
  Level level{.buffers = number_of(way.get(), "current-level-buffers"),
              .is_leaky = number_of(element.get(), "leaky") != 0};
  const double most_buffers = number_of(element.get(), "max-size-buffers");
  double share = most_buffers > 0 ? level.buffers / most_buffers : 0;
  for (const auto& [current, most] : {std::pair{"current-level-bytes", "max-size-bytes"},
                                      {"current-level-time", "max-size-time"}}) {
    const double limit = level.buffers > 0 ? number_of(element.get(), most) : 0;
    if (limit > 0) share = std::max(share, number_of(way.get(), current) / limit);
  }
  // The levels are read one by one, so a full queue's tell its capacity best.
  level.is_full = share >= 1;
  if (level.is_full) {
    capacity_ = level.buffers;
    has_been_full_ = true;
  } else if (share > 0 && !has_been_full_) {
    capacity_ = std::ceil(level.buffers / share - 1e-6);
  } else if (!capacity_ && most_buffers > 0) {
    capacity_ = most_buffers;
  }
  level.capacity = capacity_;
  return level;
}

}  // namespace weir::gstreamer
