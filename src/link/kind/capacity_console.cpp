#include <fmt/format.h>

#include "link/kind/console.hpp"

namespace weir::link {
namespace {

/// With four digits, since the bounds may differ by half a percent or less.
template <class Rate>
std::string bounds(const Run& run, Metric<Rate> BoundMetrics::*rate, std::string_view name) {
  const auto low = (capacity_kind().low.*rate).of(run);
  const auto high = (capacity_kind().high.*rate).of(run);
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

std::string capacity_console(const report::ConsoleBlock& block) {
  const CapacityKind& keys = capacity_kind();
  const Run& run = block.runs.front();
  if (run.status == Status::failed) return "";
  const std::string payload = bounds(run, &BoundMetrics::bit_rate, "bit/s");
  std::string text = console_title(run) + "    capacity " + (payload.empty() ? "unknown" : payload);
  if (const auto loss = keys.loss.of(run)) {
    text += *loss == 0 ? " with no loss" : fmt::format(" with at most {:g}% loss", 100 * *loss);
  }
  text += '\n' + labelled("packets", bounds(run, &BoundMetrics::packet_rate, "pps"));
  if (const std::string frames = bounds(run, &BoundMetrics::frame_rate, "bit/s"); !frames.empty()) {
    text += labelled("frames", frames + ", with UDP, IP and Ethernet headers");
  }
  if (const std::string wire = bounds(run, &BoundMetrics::wire_rate, "bit/s"); !wire.empty()) {
    text += labelled("wire", wire + ", with checksum, preamble and gap too");
  }
  if (keys.rtt.p50.of(run)) {
    text += labelled("round trip", fmt::format("median {}, p99 {}, at the lower bound",
                                               shown(keys.rtt.p50, run), shown(keys.rtt.p99, run)));
  }
  if (const std::size_t trials = keys.trials.of(run).size(); trials > 0) {
    text +=
        labelled("trials", fmt::format("{}, {} in all", trials, shown(keys.trial_seconds, run)));
  }
  return report::with_status_and_notes(run, std::move(text));
}

}  // namespace weir::link
