/// The tracer's parameters: GST_TRACERS="weir(out=run.json,interval=20ms,every=5s)".
#pragma once

#include <optional>
#include <string>

#include <weir/clock.hpp>

namespace weir::gstreamer {

struct Settings {
  /// If empty, the report goes to stderr.
  std::string out;
  Seconds interval{0.02};
  std::optional<Seconds> every;
};

/// Throws InputError.
Settings parse_settings(const std::string& parameters);

}  // namespace weir::gstreamer
