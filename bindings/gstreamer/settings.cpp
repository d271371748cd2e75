#include "settings.hpp"

#include <fmt/core.h>

#include <weir/units.hpp>

#include "core/require.hpp"
#include "owned.hpp"

namespace weir::gstreamer {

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

}  // namespace weir::gstreamer
