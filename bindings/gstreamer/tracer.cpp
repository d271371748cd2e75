// The plug-in: it starts and ends a session as each pipeline's state changes.

#include <cstdlib>

#include "flow.hpp"

namespace weir::gstreamer {
namespace {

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
    host::complain(error.what() + std::string{"; going on with the defaults"});
  }
  Clock::get();
  sessions = new TraceSessions{std::move(settings)};
  pipeline::prepare_for_report_at_exit();
  std::atexit([] { probes::or_complain([] { sessions->finish_all(); }); });

  GstTracer* tracer = GST_TRACER(object);
  hook_pads(tracer);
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
