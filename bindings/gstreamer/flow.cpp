#include "flow.hpp"

#include <gst/base/gstbasesink.h>

#include <unordered_map>

#include "streaming_thread.hpp"

namespace weir::gstreamer {
namespace {

constexpr Seconds endless{1e9};

std::atomic<std::uint64_t> links_version = 0;

struct ThisThread {
  StreamingThread stream;
  std::unordered_map<const GstPad*, std::shared_ptr<const PadLink>> links;
  std::uint64_t version = 0;
  bool is_task = false;

  const std::shared_ptr<const PadLink>& link_of(GstPad* pad) {
    if (const std::uint64_t now = links_version; std::exchange(version, now) != now) links.clear();
    const auto [found, is_new] = links.try_emplace(pad);
    if (const auto session = is_new ? sessions->find(GST_OBJECT(pad)) : nullptr) {
      found->second = session->elements().link_of(pad);
    }
    return found->second;
  }
};

thread_local ThisThread* thread_state = nullptr;

/// An application may stop its pipeline from a destructor that runs after this thread's own. The
/// state is then made again, and left.
ThisThread& this_thread() {
  struct Owner {
    ~Owner() { delete std::exchange(thread_state, nullptr); }
  };
  if (thread_state == nullptr) {
    thread_local const Owner owner;
    thread_state = new ThisThread;
  }
  return *thread_state;
}

/// How long an element that keeps to the clock will hold this buffer. No hook runs around that
/// wait, so it is worked out as the element will.
Seconds time_until_due(const WeakRef& syncing, GstPad* pad, GstBuffer* buffer) {
  const ObjectPtr<GstObject> object = syncing.get();
  GstElement* element = GST_ELEMENT_CAST(object.get());
  const ObjectPtr<GstClock> clock{element != nullptr ? gst_element_get_clock(element) : nullptr};
  const GstClockTime stamp = GST_BUFFER_DTS_OR_PTS(buffer);
  if (!clock || !GST_CLOCK_TIME_IS_VALID(stamp)) return {};
  GstEvent* event = gst_pad_get_sticky_event(pad, GST_EVENT_SEGMENT, 0);
  if (event == nullptr) return {};
  GstSegment segment;
  gst_event_copy_segment(event, &segment);
  gst_event_unref(event);
  if (segment.format != GST_FORMAT_TIME) return {};
  GstClockTime due = gst_segment_to_running_time(&segment, GST_FORMAT_TIME, stamp);
  if (!GST_CLOCK_TIME_IS_VALID(due)) return {};
  due += gst_element_get_base_time(element);
  if (GST_IS_BASE_SINK(element)) {
    GstBaseSink* sink = GST_BASE_SINK_CAST(element);
    due += gst_base_sink_get_latency(sink) - gst_base_sink_get_render_delay(sink) +
           static_cast<GstClockTime>(gst_base_sink_get_ts_offset(sink));
  }
  const GstClockTimeDiff early = GST_CLOCK_DIFF(gst_clock_get_time(clock.get()), due);
  // A sleep ends late, by the kernel's timer slack and more.
  return early > 0 ? Seconds{static_cast<double>(early) * 1e-9 + 100e-6} : Seconds{};
}

bool waits_to_play(const PadLink& link) {
  return link.callee && (link.callee->is_sink || link.syncing) && !link.callee->state->is_playing;
}

void add(std::atomic<std::uint64_t>& total, std::uint64_t more) {
  total.fetch_add(more, std::memory_order_relaxed);
}

/// Time stamps go back and forth among reordered frames. A great leap is a new stream.
void note_media(TracedChannel& channel, const GstBuffer* first, const GstBuffer* last) {
  if (!GST_BUFFER_PTS_IS_VALID(first) || !GST_BUFFER_PTS_IS_VALID(last)) return;
  const GstClockTime end = last->pts + (GST_BUFFER_DURATION_IS_VALID(last) ? last->duration : 0);
  GstClockTime position = channel.position.load(std::memory_order_relaxed);
  if (!GST_CLOCK_TIME_IS_VALID(position) || first->pts > position + 60 * GST_SECOND ||
      end + GST_SECOND < position) {
    position = first->pts;
  }
  if (end <= position) return;
  add(channel.media, end - position);
  channel.position.store(end, std::memory_order_relaxed);
}

void count_pops(TracedChannel& channel, const GstBuffer* first, const GstBuffer* last,
                std::uint64_t count, std::uint64_t bytes) {
  add(channel.pops, count);
  add(channel.bytes, bytes);
  note_media(channel, first, last);
}

/// A push of the buffers from `first` to `last`.
void begin_push(GstPad* pad, GstBuffer* first, GstBuffer* last, std::uint64_t count,
                std::uint64_t bytes) {
  ThisThread& thread = this_thread();
  const auto& link = thread.link_of(pad);
  if (!link) return;
  if (link->left) count_pops(*link->left, first, last, count, bytes);
  const Seconds wait = waits_to_play(*link) ? endless
                       : link->syncing      ? time_until_due(*link->syncing, pad, first)
                                            : Seconds{};
  thread.stream.enter({pad, link, count, wait});
}

void on_push(GstPad* pad, GstBuffer* buffer) {
  begin_push(pad, buffer, buffer, 1, gst_buffer_get_size(buffer));
}

void on_push_list(GstPad* pad, GstBufferList* list) {
  const guint length = gst_buffer_list_length(list);
  if (length == 0) return;
  begin_push(pad, gst_buffer_list_get(list, 0), gst_buffer_list_get(list, length - 1), length,
             gst_buffer_list_calculate_size(list));
}

void end_push(GstPad* pad, GstFlowReturn result) {
  StreamingThread& stream = this_thread().stream;
  const PadCall* call = stream.call_on(pad);
  if (call == nullptr || call->buffers == 0) return;
  if (call->link->entered && (result == GST_FLOW_OK || call->link->callee)) {
    add(call->link->entered->pushes, call->buffers);
  }
  stream.leave(0);
  if (result != GST_FLOW_OK && result != GST_FLOW_NOT_LINKED) stream.rest();
}

void begin_pull(GstPad* pad) {
  ThisThread& thread = this_thread();
  if (const auto& link = thread.link_of(pad)) thread.stream.enter({pad, link});
}

void end_pull(GstPad* pad, GstBuffer* buffer, GstFlowReturn result) {
  StreamingThread& stream = this_thread().stream;
  const PadCall* call = stream.call_on(pad);
  if (call == nullptr) return;
  const bool has_buffer = result == GST_FLOW_OK && buffer != nullptr;
  if (has_buffer && call->link->entered) add(call->link->entered->pushes, 1);
  if (has_buffer && call->link->left) {
    count_pops(*call->link->left, buffer, buffer, 1, gst_buffer_get_size(buffer));
  }
  stream.leave(has_buffer ? 1 : 0);
  // Elements also pull on the application's thread, to find the type of a file.
  if (!has_buffer || !this_thread().is_task) stream.rest();
}

/// GStreamer's macros for this mix two enumerations, which C++20 deprecates.
bool is_serialized(const GstEvent* event) {
  return (gst_event_type_get_flags(event->type) & GST_EVENT_TYPE_SERIALIZED) != 0;
}

bool is_serialized(const GstQuery* query) {
  return (gst_query_type_get_flags(query->type) & GST_QUERY_TYPE_SERIALIZED) != 0;
}

/// Events and queries that keep their place among the buffers are followed: encoders work on those,
/// and queues make them wait. A query's hooks run on the pad that answers it.
void begin_query(GstPad* pad, GstQuery* query) {
  if (!GST_PAD_IS_SINK(pad) || !is_serialized(query)) return;
  const ObjectPtr<GstPad> asker{gst_pad_get_peer(pad)};
  const auto link = asker ? this_thread().link_of(asker.get()) : nullptr;
  if (link) this_thread().stream.enter({pad, link});
}

void begin_event(GstPad* pad, GstEvent* sent) {
  if (!GST_PAD_IS_SRC(pad) || !is_serialized(sent)) return;
  ThisThread& thread = this_thread();
  const auto& link = thread.link_of(pad);
  if (!link) return;
  const GstEventType event = GST_EVENT_TYPE(sent);
  const bool ends = event == GST_EVENT_EOS || event == GST_EVENT_SEGMENT_DONE;
  if (link->left && event == GST_EVENT_FLUSH_STOP) link->left->position = GST_CLOCK_TIME_NONE;
  if (link->left) link->left->has_ended = ends;
  // A sink keeps the end of the stream, or a gap, until its time has come.
  const bool is_kept = (ends || event == GST_EVENT_GAP) && (link->syncing || waits_to_play(*link));
  thread.stream.enter(
      {.pad = pad, .link = link, .wait = is_kept ? endless : Seconds{}, .ends = ends});
}

void end_message(GstPad* pad) {
  StreamingThread& stream = this_thread().stream;
  const PadCall* call = stream.call_on(pad);
  // An event that goes upstream may pass a pad on which this thread is pulling.
  if (call == nullptr || call->buffers > 0 || call->link->is_pull) return;
  const bool ends = call->ends;
  stream.leave(0);
  if (ends) stream.rest();
}

void end_query(GstPad* pad, GstQuery* query) {
  if (is_serialized(query)) end_message(pad);
}

}  // namespace

void hook_pads(GstTracer* tracer) {
  hook<on_push>(tracer, "pad-push-pre");
  hook<end_push>(tracer, "pad-push-post");
  hook<on_push_list>(tracer, "pad-push-list-pre");
  hook<end_push>(tracer, "pad-push-list-post");
  hook<begin_pull>(tracer, "pad-pull-range-pre");
  hook<end_pull>(tracer, "pad-pull-range-post");
  hook<begin_event>(tracer, "pad-push-event-pre");
  hook<end_message>(tracer, "pad-push-event-post");
  hook<begin_query>(tracer, "pad-query-pre");
  hook<end_query>(tracer, "pad-query-post");
  hook<forget_links>(tracer, "pad-link-post");
  hook<forget_links>(tracer, "pad-unlink-post");
}

void forget_links() { ++links_version; }

void note_task(bool is_running) {
  this_thread().is_task = is_running;
  this_thread().stream.rest();
}

}  // namespace weir::gstreamer
