/// Finds out why a path is slow, and what to do about it.
///
///     weir::DiagnosisOptions options{.host = "far.example", .token = token};
///     const weir::Result result = weir::diagnose_link(options);
///     for (const weir::Value& finding : result.runs.front().details.at("findings").list()) {
///       std::puts(finding.fields().at("text").text().c_str());
///     }
///
/// It fills the path with TCP for some seconds. docs/diagnose.md describes the experiments.
#pragma once

#include <weir/link.hpp>

namespace weir {

struct DiagnosisOptions {
  /// These five are as in LinkOptions, but there must be a host.
  std::string host;
  std::optional<std::uint16_t> port;
  std::string token;
  std::string bind;
  IpVersion ip_version = IpVersion::any;

  /// The most payload to send each way.
  std::optional<BitRate> rate;
  /// The length of each load. By default it follows the path's round trip.
  std::optional<Seconds> seconds;
  /// By default CUBIC, or Reno where that is not allowed: they fill a queue and heed loss.
  std::string congestion;
};

/// One run, of the kind "diagnosis". `watch.on_step` hears of each experiment as it begins. Throws
/// InputError, or MeasureError if nothing was measured; after that, a failure or an interrupt gives
/// an invalid run with what had been found.
Result diagnose_link(const DiagnosisOptions& options, const Watch& watch = {});

/// Refuses bad options as diagnose_link() does, but sends nothing. Returns the longest that the
/// path would be filled.
Seconds check_diagnosis(const DiagnosisOptions& options);

}  // namespace weir
