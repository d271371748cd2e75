/// The tracer's parameters: GST_TRACERS="weir(out=run.json,interval=20ms,every=5s)".
#pragma once

#include <optional>
#include <string>

#include <weir/clock.hpp>

#include "saving/destination.hpp"

namespace weir::gstreamer {

struct TracerSettings {
  /// With no file, the report goes to stderr.
  saving::Destination destination;
  Seconds interval{0.02};
  std::optional<Seconds> every;
};

/// Throws InputError.
TracerSettings parse_settings(const std::string& parameters);

}  // namespace weir::gstreamer
