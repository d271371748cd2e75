#include <fmt/core.h>

#include <weir/units.hpp>

#include "report/console/views.hpp"

namespace weir::report {
namespace {

/// With four digits, since the bounds may differ by half a percent or less.
std::string bounds(const Run& run, std::string_view unit, std::string_view name) {
  const auto low = run.metrics.number(fmt::format("capacity_low_{}_per_second", unit));
  const auto high = run.metrics.number(fmt::format("capacity_high_{}_per_second", unit));
  if (!low && !high) return "";
  double scale = 1;
  std::string_view prefix;
  for (const std::string_view next : {"k", "M", "G"}) {
    if (low.value_or(high.value_or(0)) < scale * 1000) break;
    scale *= 1000;
    prefix = next;
  }
  const auto digits = [scale](double value) { return fmt::format("{:#.4g}", value / scale); };
  const std::string range = low && high ? digits(*low) + " to " + digits(*high)
                            : low       ? "at least " + digits(*low)
                                        : "under " + digits(high.value_or(0));
  return fmt::format("{} {}{}", range, prefix, name);
}

}  // namespace

std::string capacity_view(const Run& run) {
  const std::string payload = bounds(run, "bits", "bit/s");
  const double loss = run.parameters.at("loss").number();
  std::string text = fmt::format(
      "{}    capacity {} with {}\n", link_title(run), payload.empty() ? "unknown" : payload,
      loss == 0 ? "no loss" : fmt::format("at most {:g}% loss", 100 * loss));
  if (!payload.empty()) text += row("packets", bounds(run, "packets", "pps"));
  if (const std::string frames = bounds(run, "frame_bits", "bit/s"); !frames.empty()) {
    text += row("frames", frames + ", with UDP, IP and Ethernet headers");
  }
  if (const std::string wire = bounds(run, "wire_bits", "bit/s"); !wire.empty()) {
    text += row("wire", wire + ", with checksum, preamble and gap too");
  }
  if (run.metrics.number("rtt_p50_ns")) {
    const auto time = [&](std::string_view key) {
      return to_string(Seconds{run.metrics.values().at(key).number() * 1e-9});
    };
    text += row("round trip", fmt::format("median {}, p99 {}, at the lower bound",
                                          time("rtt_p50_ns"), time("rtt_p99_ns")));
  }
  return text +
         row("trials",
             fmt::format("{}, {} in all", run.details.at("trials").list().size(),
                         to_string(Seconds{run.metrics.values().at("trial_seconds").number()})));
}

}  // namespace weir::report
