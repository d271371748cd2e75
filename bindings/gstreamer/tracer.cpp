// The plug-in: GStreamer's hooks, handed on. No exception may leave one.

#include <cstdlib>

#include "flow.hpp"
#include "host/streams.hpp"

namespace weir::gstreamer {
namespace {

/// Never destroyed, since streaming threads may outlive main(). Set before any hook is.
TraceSessions* sessions = nullptr;

using host::complain;

template <auto function>
struct Hook;

template <class... Arguments, void (*function)(Arguments...)>
struct Hook<function> {
  static void call(GstTracer* /*tracer*/, GstClockTime /*time*/, Arguments... arguments) {
    try {
      function(arguments...);
    } catch (const std::exception& error) {
      complain(error.what());
    }
  }
};

template <auto function>
void hook(GstTracer* tracer, const char* name) {
  gst_tracing_register_hook(tracer, name, G_CALLBACK(Hook<function>::call));
}

void on_push(GstPad* pad, GstBuffer* buffer) {
  begin_push(*sessions, pad, buffer, buffer, 1, gst_buffer_get_size(buffer));
}

void on_push_list(GstPad* pad, GstBufferList* list) {
  const guint length = gst_buffer_list_length(list);
  if (length == 0) return;
  begin_push(*sessions, pad, gst_buffer_list_get(list, 0), gst_buffer_list_get(list, length - 1),
             length, gst_buffer_list_calculate_size(list));
}

void on_pull(GstPad* pad) { begin_pull(*sessions, pad); }

/// GStreamer's macros for this mix two enumerations, which C++20 deprecates.
bool is_serialized(const GstEvent* event) {
  return (gst_event_type_get_flags(event->type) & GST_EVENT_TYPE_SERIALIZED) != 0;
}

bool is_serialized(const GstQuery* query) {
  return (gst_query_type_get_flags(query->type) & GST_QUERY_TYPE_SERIALIZED) != 0;
}

void on_event(GstPad* pad, GstEvent* event) {
  const bool is_followed = GST_PAD_IS_SRC(pad) && is_serialized(event);
  if (is_followed) begin_event(*sessions, pad, GST_EVENT_TYPE(event));
}

/// A query's hooks run on the pad that answers it.
void on_query(GstPad* pad, GstQuery* query) {
  if (!GST_PAD_IS_SINK(pad) || !is_serialized(query)) return;
  const ObjectPtr<GstPad> asker{gst_pad_get_peer(pad)};
  if (asker) begin_query(*sessions, asker.get(), pad);
}

void after_query(GstPad* pad, GstQuery* query) {
  if (is_serialized(query)) end_message(pad);
}

bool is_pipeline(GstElement* element) {
  return GST_IS_BIN(element) && GST_OBJECT_PARENT(element) == nullptr;
}

void on_change(GstElement* element, GstStateChange change) {
  if (!is_pipeline(element)) return;
  if (change == GST_STATE_CHANGE_READY_TO_PAUSED) {
    sessions->start(element);
    forget_links();
  } else if (change == GST_STATE_CHANGE_PAUSED_TO_READY ||
             change == GST_STATE_CHANGE_READY_TO_NULL) {
    sessions->finish(element);
    forget_links();
  } else if (const auto session = sessions->find(GST_OBJECT(element))) {
    if (change == GST_STATE_CHANGE_PAUSED_TO_PLAYING) session->play();
    if (change == GST_STATE_CHANGE_PLAYING_TO_PAUSED) session->pause();
  }
}

void on_message(GstElement* element, GstMessage* message) {
  const GstMessageType type = GST_MESSAGE_TYPE(message);
  if (GST_MESSAGE_SRC(message) != nullptr && type == GST_MESSAGE_STREAM_STATUS) {
    GstStreamStatusType status{};
    gst_message_parse_stream_status(message, &status, nullptr);
    if (status == GST_STREAM_STATUS_TYPE_ENTER) note_task(true);
    if (status == GST_STREAM_STATUS_TYPE_LEAVE) note_task(false);
  }
  if (GST_MESSAGE_SRC(message) != GST_OBJECT(element) || !is_pipeline(element)) return;
  GstState state = GST_STATE_VOID_PENDING;
  if (type == GST_MESSAGE_STATE_CHANGED) {
    gst_message_parse_state_changed(message, nullptr, &state, nullptr);
  }
  const auto session = sessions->find(GST_OBJECT(element));
  if (session && (type == GST_MESSAGE_EOS || state == GST_STATE_PAUSED)) session->pause();
}

void finish_all() { sessions->finish_all(); }

void on_constructed(GObject* object) {
  auto* parent = static_cast<GObjectClass*>(g_type_class_peek(GST_TYPE_TRACER));
  parent->constructed(object);
  if (sessions != nullptr) return;
  gchar* parameters = nullptr;
  g_object_get(object, "params", &parameters, nullptr);
  TracerSettings settings;
  try {
    settings = parse_settings(taken(parameters));
  } catch (const std::exception& error) {
    complain(error.what() + std::string{"; going on with the defaults"});
  }
  Clock::get();
  sessions = new TraceSessions{std::move(settings)};
  pipeline::prepare_for_report_at_exit();
  std::atexit([] { Hook<finish_all>::call(nullptr, 0); });

  GstTracer* tracer = GST_TRACER(object);
  hook<on_push>(tracer, "pad-push-pre");
  hook<end_push>(tracer, "pad-push-post");
  hook<on_push_list>(tracer, "pad-push-list-pre");
  hook<end_push>(tracer, "pad-push-list-post");
  hook<on_pull>(tracer, "pad-pull-range-pre");
  hook<end_pull>(tracer, "pad-pull-range-post");
  hook<on_event>(tracer, "pad-push-event-pre");
  hook<end_message>(tracer, "pad-push-event-post");
  hook<on_query>(tracer, "pad-query-pre");
  hook<after_query>(tracer, "pad-query-post");
  hook<forget_links>(tracer, "pad-link-post");
  hook<forget_links>(tracer, "pad-unlink-post");
  hook<on_change>(tracer, "element-change-state-pre");
  hook<on_message>(tracer, "element-post-message-pre");
}

gboolean register_tracer(GstPlugin* plugin) {
  const auto set_up = [](gpointer type, gpointer) {
    G_OBJECT_CLASS(type)->constructed = on_constructed;
  };
  const GType type =
      g_type_register_static_simple(GST_TYPE_TRACER, "WeirTracer", sizeof(GstTracerClass), set_up,
                                    sizeof(GstTracer), nullptr, GTypeFlags{});
  return gst_tracer_register(plugin, "weir", type);
}

}  // namespace
}  // namespace weir::gstreamer

GST_PLUGIN_DEFINE(GST_VERSION_MAJOR, GST_VERSION_MINOR, weir,
                  "Finds the element that limits a pipeline", weir::gstreamer::register_tracer,
                  WEIR_VERSION, "Apache 2.0", PACKAGE, PACKAGE)
