// The plug-in: it starts and ends a session as each pipeline's state changes.

#include <cstdlib>

#include <fmt/format.h>

#include <weir/units.hpp>

#include "core/require.hpp"
#include "flow.hpp"

namespace weir::gstreamer {
namespace {

/// Throws InputError.
TracerSettings parse_settings(const std::string& parameters) {
  TracerSettings settings;
  if (parameters.empty()) return settings;
  const std::unique_ptr<GstStructure, decltype(&gst_structure_free)> fields{
      gst_structure_from_string(("weir," + parameters).c_str(), nullptr), gst_structure_free};
  require(
      fields != nullptr,
      fmt::format("cannot read \"{}\"; write it like out=\"my run.json\",every=5s", parameters));
  for (gint index = 0; index < gst_structure_n_fields(fields.get()); ++index) {
    const std::string key = gst_structure_nth_field_name(fields.get(), static_cast<guint>(index));
    const GValue* value = gst_structure_get_value(fields.get(), key.c_str());
    const std::string text =
        taken(G_VALUE_HOLDS_STRING(value) ? g_value_dup_string(value) : gst_value_serialize(value));
    if (key == "out") {
      settings.destination = saving::checked_destination(text, saving::Endings::any);
    } else if (key == "interval") {
      settings.interval = parse_seconds(text);
    } else if (key == "every") {
      settings.every = parse_seconds(text);
    } else {
      // GStreamer takes "name" for the tracer's own.
      require(key == "name", fmt::format("\"{}\" is not out, interval or every", key));
    }
  }
  require(settings.interval >= Seconds{0.001} && settings.interval <= Seconds{60},
          "the interval must be from 1 ms to 1 min");
  require(settings.every.value_or(settings.interval) >= settings.interval,
          "the time between reports must not be less than the interval");
  return settings;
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
